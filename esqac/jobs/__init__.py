"""The public functions behind the commands. Only they string the steps together."""
