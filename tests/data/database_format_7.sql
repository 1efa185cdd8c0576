-- A database as format 7 stores it. Every later release must open it, so never change this file.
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
INSERT INTO "hullcast_schema_version" VALUES('7');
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
INSERT INTO "job_cells" VALUES('3a2654d69aa84ecd97833c562efa412a',0,2,NULL,NULL,NULL,NULL,'{"source":{"file":"c/0.cif","block":"image0","row":null},"formula":"MgO","composition":{"Mg":0.5,"O":0.5},"space_group":225,"basis":"structure","formation_energy_per_atom":-3.053272,"formation_energy_interval":[-3.071761,-3.034783],"model":{"name":"potential","version":"ea48317f3af4"},"warnings":[],"relaxation":{"converged":true,"steps":2,"energy_change":-0.001244,"volume_change":0.040396,"space_group":225,"space_group_symbol":"Fm-3m"},"dft_formation_energy_per_atom":null,"reference":{"formula":"MgO","formation_energy_per_atom":-3.05,"energy_above_hull":0.0,"is_stable":true,"set":"lab"},"computed":null,"is_computed":null,"verdict":"likely_stable","energy_source":"predicted","energy_above_hull":0.0,"hull_distance":-0.003272,"hull_distance_interval":[-0.021761,0.015217],"hull_method":"convex-hull","hull_model":null,"probability_stable":0.988912,"decomposition":[{"formula":"MgO","fraction":1.0,"formation_energy_per_atom":-3.05,"estimated":false}],"reference_sets":[{"name":"lab","version":"a2dcabca4381"}],"stability_margin":null,"cif":"data_MgO\n_chemical_formula_sum ''Mg1 O1''\n_symmetry_space_group_name_H-M ''P 1''\n_symmetry_Int_Tables_number 1\n_cell_length_a 3.00931208\n_cell_length_b 3.00931208\n_cell_length_c 3.00931208\n_cell_angle_alpha 60.00000000\n_cell_angle_beta 60.00000000\n_cell_angle_gamma 60.00000000\nloop_\n_symmetry_equiv_pos_as_xyz\n''x, y, z''\nloop_\n_atom_site_label\n_atom_site_type_symbol\n_atom_site_fract_x\n_atom_site_fract_y\n_atom_site_fract_z\n_atom_site_occupancy\nMg1 Mg 0.00000000 0.00000000 0.00000000 1\nO2 O 0.50000000 0.50000000 0.50000000 1\n","poscar":"MgO\n1.0\n2.60614071 0.00000000 1.50465604\n0.86871357 2.45709302 1.50465604\n0.00000000 0.00000000 3.00931208\nMg O\n1 1\nDirect\n0.00000000 0.00000000 0.00000000\n0.50000000 0.50000000 0.50000000\n"}',NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "job_cells" VALUES('3a2654d69aa84ecd97833c562efa412a',1,1,NULL,NULL,NULL,NULL,'{"source": {"file": "c/1.cif", "block": "image0", "row": null}, "columns": {}, "notices": [], "request": {}, "sites": [[[2.6332014734919165, 0.0, 1.5202795795510766], [0.8777338244973053, 2.4826061575153906, 1.5202795795510766], [0.0, 0.0, 3.040559159102154]], [12, 8], [[0.0, 0.0, 0.0], [0.5, 0.5, 0.5]], [1.0, 1.0]], "remarks": [0.0, false]}
',NULL,NULL,NULL,NULL,NULL,NULL);
CREATE TABLE job_tasks (
	job_id VARCHAR(32) NOT NULL,
	position INTEGER NOT NULL,
	system VARCHAR(32) NOT NULL,
	claimed_until DOUBLE NOT NULL,
	attempts INTEGER NOT NULL,
	PRIMARY KEY (job_id, position),
	FOREIGN KEY(job_id) REFERENCES jobs (id)
);
INSERT INTO "job_tasks" VALUES('3a2654d69aa84ecd97833c562efa412a',1,'',0.0,0);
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
INSERT INTO "jobs" VALUES('3a2654d69aa84ecd97833c562efa412a','running',NULL,'{"model":null,"follow_soft_modes":null,"max_hull_distance":0.1,"ordering":true}','ea48317f3af4','',0,1.79891821627627658845e+09,NULL,0,0,0,0,0,0,0,0,'{"lab": "a2dcabca4381"}',NULL,'triage',2,1,2,1);
CREATE TABLE reference_phases (
	set_name VARCHAR(100) NOT NULL,
	position INTEGER NOT NULL,
	formula TEXT NOT NULL,
	formation_energy_per_atom DOUBLE NOT NULL, spelling TEXT,
	PRIMARY KEY (set_name, position),
	FOREIGN KEY(set_name) REFERENCES reference_sets (name)
);
INSERT INTO "reference_phases" VALUES('lab',0,'O1 Mg1',-3.05,'MgO');
INSERT INTO "reference_phases" VALUES('lab',1,'Li1 O4 Co2',-1.5,'Li0.5CoO2');
CREATE TABLE reference_sets (
	name VARCHAR(100) NOT NULL,
	version VARCHAR(64) NOT NULL,
	source TEXT NOT NULL,
	PRIMARY KEY (name)
);
INSERT INTO "reference_sets" VALUES('lab','a2dcabca4381','lab.csv');
CREATE INDEX ix_job_tasks_position ON job_tasks (position);
CREATE INDEX ix_job_candidates_probability ON job_candidates (job_id, probability_stable);
CREATE INDEX ix_job_cells_task ON job_cells (job_id, task, position);
COMMIT;
