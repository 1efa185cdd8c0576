-- A database as format 2 stores it. Every later release must open it, so never change this file.
BEGIN TRANSACTION;
CREATE TABLE hullcast_schema_version (
	version_num VARCHAR(32) NOT NULL,
	CONSTRAINT hullcast_schema_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "hullcast_schema_version" VALUES('2');
CREATE TABLE job_candidates (
	job_id VARCHAR(32) NOT NULL,
	position INTEGER NOT NULL,
	rank INTEGER NOT NULL,
	probability_stable DOUBLE NOT NULL,
	hull_distance DOUBLE NOT NULL,
	candidate TEXT NOT NULL,
	PRIMARY KEY (job_id, position, rank),
	FOREIGN KEY(job_id) REFERENCES jobs (id)
);
INSERT INTO "job_candidates" VALUES('5c2b2bafa3a7483297951a1f390d60eb',0,0,1.0,0.0,'{"formula":"MgO","composition":{"Mg":0.5,"O":0.5},"space_group":null,"basis":"formula","formation_energy_per_atom":-3.05,"formation_energy_interval":null,"model":null,"warnings":[],"energy_source":"reference","energy_above_hull":0.0,"hull_distance":0.0,"hull_distance_interval":null,"hull_method":"convex-hull","hull_model":null,"probability_stable":1.0,"decomposition":[{"formula":"MgO","fraction":1.0,"formation_energy_per_atom":-3.05}],"reference_sets":[{"name":"lab","version":"f0fafa2eeb72"}],"reference":{"formula":"MgO","formation_energy_per_atom":-3.05,"energy_above_hull":0.0,"is_stable":true,"set":"lab"},"in_references":true,"charge_neutral":true,"space_groups":[{"number":225,"symbol":"Fm-3m","probability":0.971204,"formation_energy_per_atom":-3.042569}]}');
CREATE TABLE job_tasks (
	job_id VARCHAR(32) NOT NULL,
	position INTEGER NOT NULL,
	system VARCHAR(32) NOT NULL,
	claimed_until DOUBLE NOT NULL,
	attempts INTEGER NOT NULL,
	PRIMARY KEY (job_id, position),
	FOREIGN KEY(job_id) REFERENCES jobs (id)
);
INSERT INTO "job_tasks" VALUES('5c2b2bafa3a7483297951a1f390d60eb',1,'Ca-O',0.0,0);
CREATE TABLE jobs (
	id VARCHAR(32) NOT NULL,
	status VARCHAR(16) NOT NULL,
	error TEXT,
	request TEXT NOT NULL,
	model_version VARCHAR(64) NOT NULL,
	left_out TEXT NOT NULL,
	most_kept INTEGER NOT NULL,
	created_at DOUBLE NOT NULL,
	ended_at DOUBLE,
	systems INTEGER NOT NULL,
	systems_done INTEGER NOT NULL,
	compositions BIGINT NOT NULL,
	evaluated BIGINT NOT NULL,
	matched BIGINT NOT NULL,
	PRIMARY KEY (id)
);
INSERT INTO "jobs" VALUES('5c2b2bafa3a7483297951a1f390d60eb','running',NULL,'{"max_subscript":2,"max_atoms":null,"include_subsystems":false,"max_hull_distance":null,"min_probability":null,"in_references":null,"charge_neutral":null,"elements":[["Mg","Ca"],"O"],"limit":1}','ab7846f69328','',1,1.79870942911649417872e+09,NULL,2,1,6,3,3);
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
CREATE INDEX ix_job_tasks_position ON job_tasks (position);
CREATE INDEX ix_job_candidates_probability ON job_candidates (job_id, probability_stable);
COMMIT;
