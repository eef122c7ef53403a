"""From saved histories to a verdict. It needs no cluster."""
