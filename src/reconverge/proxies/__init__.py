"""What stands between a target and the things that it depends on."""
