PRAGMA application_id = 1213420623;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE records (unit TEXT NOT NULL, tbl TEXT NOT NULL, key TEXT NOT NULL, value TEXT NOT NULL, UNIQUE (unit, tbl, key));
INSERT INTO "records" VALUES('garden','plants','"茶"','{"water": 3}');
INSERT INTO "records" VALUES('garden','','""','{"units": "cups"}');
CREATE TABLE units (name TEXT PRIMARY KEY, version INTEGER NOT NULL);
INSERT INTO "units" VALUES('garden',1);
COMMIT;
