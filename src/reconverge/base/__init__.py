"""What every layer needs: errors, durations, YAML files and the bundled folders."""
