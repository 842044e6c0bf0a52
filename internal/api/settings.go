package api

// Someone who cannot read restamp's Deployment learns its settings with a dry-run write of a workload.
const (
	// SettingsManager marks that dry run.
	SettingsManager = "restamp-settings"
	// SettingsPrefix starts the annotation that each installation answers with, and its instance name ends it.
	// The value is a JSON list of arguments of restamp run. It is never stored.
	SettingsPrefix = "settings.restamp.io/"
)
