"""All that knows of earlier formats. A record or a folder is migrated in memory when it is opened."""
