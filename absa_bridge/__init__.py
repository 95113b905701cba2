"""Pay and collect through Absa's host-to-host files. The command line is the public interface."""
