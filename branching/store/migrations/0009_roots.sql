-- One row, once a server has started: the lake's warehouse, and the path of its database if that is a file.
CREATE TABLE home (
    warehouse     TEXT NOT NULL,
    database_file TEXT NOT NULL
);

-- The warehouses and allowed locations that servers have started with. GC deletes nothing while it has folders in one that is not confirmed.
CREATE TABLE roots (
    location  TEXT PRIMARY KEY,
    confirmed BOOLEAN NOT NULL
);
