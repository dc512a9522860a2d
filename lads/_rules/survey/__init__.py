"""What is wrong on a whole cluster now, with no sources to go by: one cause for each root object."""
