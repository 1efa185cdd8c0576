-- A database as format 1 stores it. Every later release must open it, so never change this file.
BEGIN TRANSACTION;
CREATE TABLE hullcast_schema_version (
	version_num VARCHAR(32) NOT NULL,
	CONSTRAINT hullcast_schema_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "hullcast_schema_version" VALUES('1');
CREATE TABLE reference_phases (
	set_name VARCHAR(100) NOT NULL,
	position INTEGER NOT NULL,
	formula TEXT NOT NULL,
	formation_energy_per_atom DOUBLE NOT NULL,
	PRIMARY KEY (set_name, position),
	FOREIGN KEY(set_name) REFERENCES reference_sets (name)
);
INSERT INTO "reference_phases" VALUES('lab',0,'O1 Mg1',-3.05);
INSERT INTO "reference_phases" VALUES('lab',1,'Li1 O4 Co2',-1.5);
CREATE TABLE reference_sets (
	name VARCHAR(100) NOT NULL,
	version VARCHAR(64) NOT NULL,
	source TEXT NOT NULL,
	PRIMARY KEY (name)
);
INSERT INTO "reference_sets" VALUES('lab','f0fafa2eeb72','lab.csv');
COMMIT;
