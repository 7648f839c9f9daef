"""How a command finds, starts and talks to the daemon. Standard library only: a host starts a command per turn."""
