"""What each seat sees, how it is asked, and how its reply is read."""
