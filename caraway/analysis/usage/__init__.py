"""Who used a pool, by any key of its jobs or column of the site's accounts, and at what cost."""
