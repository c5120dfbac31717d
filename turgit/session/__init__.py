"""What an agent does across all of the state: waking, sleeping, and looking at where things stand."""
