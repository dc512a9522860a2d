"""Reading incidents from files and from live clusters."""
