"""How a prompt gets its reply: from an endpoint, a command or a function, with retries, prices and a journal."""
