"""Jobs that span several parts."""
