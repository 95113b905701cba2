"""Everything that a person or a program can ask for, each as `(bridge, actor, …) -> result`."""
