"""Setting a repository up, and finding out what is wrong with one."""
