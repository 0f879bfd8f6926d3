BEGIN TRANSACTION;
CREATE TABLE monitor_analyses (
	model TEXT NOT NULL, 
	stored_at BIGINT NOT NULL, 
	content BLOB NOT NULL, 
	PRIMARY KEY (model)
);
CREATE TABLE monitor_baselines (
	model TEXT NOT NULL, 
	version TEXT NOT NULL, 
	stored_at BIGINT NOT NULL, 
	document TEXT NOT NULL, 
	PRIMARY KEY (model, version)
);
INSERT INTO "monitor_baselines" VALUES('m','',1798906750911859,'{"rows":3,"features":{"distance":{"kind":"numeric","low":10.0,"high":990.0,"edges":[500.0,990.0],"counts":[1,1,1],"means":[10.0,500.0,990.0],"missing":0,"float32":false}},"prediction":null,"error":null,"origin":""}');
CREATE TABLE monitor_leases (
	model TEXT NOT NULL, 
	holder TEXT NOT NULL, 
	expires_at BIGINT NOT NULL, 
	PRIMARY KEY (model)
);
CREATE TABLE monitor_models (
	model TEXT NOT NULL, 
	revision BIGINT NOT NULL, 
	head BLOB, 
	status BLOB, 
	PRIMARY KEY (model)
);
CREATE TABLE monitor_pages (
	model TEXT NOT NULL, 
	part TEXT NOT NULL, 
	day INTEGER NOT NULL, 
	content BLOB NOT NULL, 
	PRIMARY KEY (model, part, day)
);
CREATE TABLE monitor_schema_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT monitor_schema_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "monitor_schema_version" VALUES('0001');
COMMIT;
