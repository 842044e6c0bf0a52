package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/inspect"
)

// The commands learn an installation's settings as arguments of restamp run: from its Deployment, or else from
// its webhook. Flags keep their meaning from one version to the next, so the two may be of different versions.

// settingsOf reads an installation's arguments. It skips the flags that a later version has added.
func settingsOf(args []string) (inspect.Settings, error) {
	var o options
	run := &cobra.Command{FParseErrWhitelist: cobra.FParseErrWhitelist{UnknownFlags: true}}
	o.addTo(run)
	err := run.ParseFlags(args)
	o.complete()
	return inspect.Settings{
		Settings:     o.Settings,
		LeaderElect:  o.leaderElect,
		CertDir:      o.certDir,
		ClientCAFile: o.clientCAFile,
	}, err
}

// publicArgs spells the settings that decide how a tenant's own workloads are treated.
// It leaves out which other namespaces are served, and all that concerns credentials and addresses.
func (o *options) publicArgs() []string {
	var kinds, pinned []string
	for _, kind := range o.customKinds {
		kinds = append(kinds, kind.GroupKind.String()+"="+strings.Join(kind.TemplatePath, "."))
	}
	for _, kind := range api.SourceKinds() {
		if o.Pinning.Allows(kind) {
			pinned = append(pinned, kind.Resource())
		}
	}
	return []string{
		arg("instance", o.Instance),
		arg("own-namespace", o.OwnNamespace),
		arg("config-selector", o.ConfigSelector),
		arg("workload-selector", o.Scope.WorkloadSelector),
		arg("opt-in", o.Modes),
		arg("custom-kinds", strings.Join(kinds, ",")),
		arg("pin", strings.Join(pinned, ",")),
		arg("ignore-configmaps", o.IgnoreConfigMaps),
		arg("ignore-secrets", o.IgnoreSecrets),
		arg("ignore-created", o.IgnoreCreated),
		arg("ignore-deleted", o.IgnoreDeleted),
		arg("csi", o.CSI),
		arg("jobs", o.Jobs),
		arg("reloader-jobs", o.ReloaderJobs),
		arg("evict", o.Eviction),
		arg("order", o.Ordering),
		arg("reload", o.Reload),
		arg("reload-exec", o.ReloadExec),
		arg("min-interval", o.MinInterval),
		arg("dry-run", o.DryRun),
	}
}

func arg[T any](flag string, value T) string { return fmt.Sprintf("--%s=%v", flag, value) }
