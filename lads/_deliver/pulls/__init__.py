"""From a fix to a pull request, and the manners of keeping one."""
