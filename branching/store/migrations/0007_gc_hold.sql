-- A row says that the database was restored from a backup of that time. GC deletes nothing until an operator confirms, which removes it.
CREATE TABLE gc_hold (
    backup_at BIGINT NOT NULL
);
