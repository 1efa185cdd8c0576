-- A database as format 8 stores it. Every later release must open it, so never change this file.
BEGIN TRANSACTION;
CREATE TABLE computed_lists (
	name VARCHAR(100) NOT NULL, 
	version VARCHAR(64) NOT NULL, 
	source TEXT NOT NULL, 
	phases INTEGER NOT NULL, 
	lines TEXT NOT NULL, 
	PRIMARY KEY (name)
);
CREATE TABLE hullcast_schema_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT hullcast_schema_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "hullcast_schema_version" VALUES('8');
CREATE TABLE job_candidates (
	job_id VARCHAR(32) NOT NULL, 
	position INTEGER NOT NULL, 
	rank INTEGER NOT NULL, 
	probability_stable DOUBLE NOT NULL, 
	hull_distance DOUBLE NOT NULL, 
	candidate TEXT NOT NULL, is_listed BOOLEAN DEFAULT 1 NOT NULL, may_search BOOLEAN DEFAULT 0 NOT NULL, search_task INTEGER, is_new BOOLEAN DEFAULT 0 NOT NULL, is_outcompeted BOOLEAN DEFAULT 0 NOT NULL, 
	PRIMARY KEY (job_id, position, rank), 
	FOREIGN KEY(job_id) REFERENCES jobs (id)
);
CREATE TABLE job_cells (
	job_id VARCHAR(32) NOT NULL, 
	position INTEGER NOT NULL, 
	task INTEGER, 
	is_stable BOOLEAN, 
	is_unique BOOLEAN, 
	is_new BOOLEAN, 
	survives BOOLEAN, 
	text TEXT NOT NULL, is_likely_stable BOOLEAN, is_on_hull BOOLEAN, stays_ordered BOOLEAN, is_outcompeted BOOLEAN, probability_stable DOUBLE, hull_distance DOUBLE, 
	PRIMARY KEY (job_id, position), 
	FOREIGN KEY(job_id) REFERENCES jobs (id)
);
CREATE TABLE job_tasks (
	job_id VARCHAR(32) NOT NULL, 
	position INTEGER NOT NULL, 
	system VARCHAR(32) NOT NULL, 
	claimed_until DOUBLE NOT NULL, 
	attempts INTEGER NOT NULL, 
	PRIMARY KEY (job_id, position), 
	FOREIGN KEY(job_id) REFERENCES jobs (id)
);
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
	matched BIGINT NOT NULL, structures INTEGER DEFAULT '0' NOT NULL, searches INTEGER DEFAULT '0' NOT NULL, searches_done INTEGER DEFAULT '0' NOT NULL, reference_versions TEXT, warning TEXT, kind VARCHAR(16) DEFAULT 'screen' NOT NULL, cells INTEGER DEFAULT '0' NOT NULL, cells_relaxed INTEGER DEFAULT '0' NOT NULL, tasks_per_round INTEGER DEFAULT '0' NOT NULL, tasks_done INTEGER DEFAULT '0' NOT NULL, 
	PRIMARY KEY (id)
);
CREATE TABLE measured_tables (
	name VARCHAR(100) NOT NULL, 
	version VARCHAR(64) NOT NULL, 
	source TEXT NOT NULL, 
	phases INTEGER NOT NULL, 
	lines TEXT NOT NULL, 
	PRIMARY KEY (name)
);
INSERT INTO "measured_tables" VALUES('measured-gibbs','d58596c5b5d8','table.json',1,'{"MgO":{"300":-5.9,"400":-5.8}}');
CREATE TABLE reference_phases (
	set_name VARCHAR(100) NOT NULL, 
	position INTEGER NOT NULL, 
	formula TEXT NOT NULL, 
	formation_energy_per_atom DOUBLE NOT NULL, spelling TEXT, 
	PRIMARY KEY (set_name, position), 
	FOREIGN KEY(set_name) REFERENCES reference_sets (name)
);
INSERT INTO "reference_phases" VALUES('lab',0,'O1 Mg1',-3.05,NULL);
INSERT INTO "reference_phases" VALUES('lab',1,'Li1 O4 Co2',-1.5,NULL);
CREATE TABLE reference_sets (
	name VARCHAR(100) NOT NULL, 
	version VARCHAR(64) NOT NULL, 
	source TEXT NOT NULL, 
	PRIMARY KEY (name)
);
INSERT INTO "reference_sets" VALUES('lab','772f6f6f67a2','lab.csv');
CREATE INDEX ix_job_tasks_position ON job_tasks (position);
CREATE INDEX ix_job_candidates_probability ON job_candidates (job_id, probability_stable);
CREATE INDEX ix_job_cells_task ON job_cells (job_id, task, position);
COMMIT;
