"""The subcommands of `caraway`, one module for each job."""
