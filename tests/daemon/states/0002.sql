BEGIN TRANSACTION;
CREATE TABLE monitor_acceptances (
	model TEXT NOT NULL, 
	alert TEXT NOT NULL, 
	segment TEXT NOT NULL, 
	value TEXT NOT NULL, 
	level DOUBLE NOT NULL, 
	at BIGINT NOT NULL, 
	note TEXT NOT NULL, 
	PRIMARY KEY (model, alert, segment, value)
);
INSERT INTO "monitor_acceptances" VALUES('m','ModelErrorHigh','','',1.5,1780000000000000,'winter');
CREATE TABLE monitor_acknowledgements (
	model TEXT NOT NULL, 
	id TEXT NOT NULL, 
	at BIGINT NOT NULL, 
	note TEXT NOT NULL, 
	PRIMARY KEY (model, id)
);
INSERT INTO "monitor_acknowledgements" VALUES('m','17',1780000000000000,'the carrier has been asked');
CREATE TABLE monitor_alert_episodes (
	model TEXT NOT NULL, 
	alert TEXT NOT NULL, 
	started_at BIGINT NOT NULL, 
	segment TEXT NOT NULL, 
	value TEXT NOT NULL, 
	ended_at BIGINT, 
	document TEXT NOT NULL, 
	is_settled BOOLEAN NOT NULL, 
	receipts TEXT DEFAULT '{}' NOT NULL, 
	PRIMARY KEY (model, alert, started_at, segment, value)
);
INSERT INTO "monitor_alert_episodes" VALUES('m','ModelBiased',1780000000000000,'','',1780000000000001,'{"model":"m","alert":"ModelBiased","severity":"page","started_at":1780000000000000,"summary":"Predictions are too low.","ended_at":1780000000000001,"segment":"","value":"","ids":[],"count":0,"basis":{},"opening":null}',1,'{}');
CREATE TABLE monitor_alert_memories (
	model TEXT NOT NULL, 
	part TEXT NOT NULL, 
	content BLOB NOT NULL, 
	PRIMARY KEY (model, part)
);
INSERT INTO "monitor_alert_memories" VALUES('m','memory',X'8CA96A75646765645F617400A77365656E5F617400AB66696E6765727072696E74A0A8756E6A756467656480AA69735F6661696C696E67C2B26661696C696E675F6368616E6765645F617400AD737461746973746963735F617400AD737461746973746963735F6F66920000A66661756C747390A96C6173745F726F777380A46C61677380A76261746368657380');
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
INSERT INTO "monitor_baselines" VALUES('m','',1798906738772742,'{"rows":3,"features":{"distance":{"kind":"numeric","low":10.0,"high":990.0,"edges":[500.0,990.0],"counts":[1,1,1],"means":[10.0,500.0,990.0],"missing":0,"float32":false}},"prediction":null,"error":null,"origin":""}');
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
INSERT INTO "monitor_schema_version" VALUES('0002');
CREATE INDEX ix_monitor_alert_episodes_is_settled ON monitor_alert_episodes (is_settled);
COMMIT;
