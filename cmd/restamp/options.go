package main

import (
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/config"
	"github.com/restamp/restamp/internal/kubeconfig"
	"github.com/restamp/restamp/internal/notify"
	"github.com/restamp/restamp/internal/pin"
	"github.com/restamp/restamp/internal/setting"
	"github.com/restamp/restamp/internal/workload"
)

// options are the flags of restamp run.
type options struct {
	// Settings lacks what complete adds.
	config.Settings
	customKinds []*workload.Kind
	syncPeriod  time.Duration

	kubeconfig  kubeconfig.Flags
	leaderElect bool

	notifications notify.Config

	certDir        string
	clientCAFile   string
	tokenSecret    string
	webhookAddress string
	metricsAddress string
	healthAddress  string
	pprofAddress   string
	drain          time.Duration

	logLevel  slog.Level
	logFormat logFormat
}

// addTo declares the flags, in the groups that --help shows.
func (o *options) addTo(cmd *cobra.Command) {
	var usage strings.Builder
	group := func(title string, declare func(*pflag.FlagSet)) {
		flags := pflag.NewFlagSet(title, pflag.ContinueOnError)
		flags.SortFlags = false
		declare(flags)
		cmd.Flags().AddFlagSet(flags)
		fmt.Fprintf(&usage, "\n%s:\n%s", title, flags.FlagUsagesWrapped(100))
	}

	group("What to watch", func(f *pflag.FlagSet) {
		f.Var(selectorValue(&o.ConfigSelector, api.WatchLabel), "config-selector",
			"the ConfigMaps and Secrets that trigger rollouts; empty means all")
		f.Var(modesValue(&o.Modes), "opt-in",
			"the ways in which workloads opt in: label, and any of annotation, namespace, reloader and wave")
		f.Var(kindsValue(&o.customKinds), "custom-kinds",
			"more kinds of workload, as KIND.GROUP, with =PATH unless the pod template is at spec.template")
		f.Var(namesValue(&o.Scope.Namespaces), "namespaces", "roll workloads in these namespaces only")
		f.Var(namesValue(&o.Scope.ExcludeNamespaces), "exclude-namespaces", "leave these namespaces out")
		f.Var(selectorValue(&o.Scope.NamespaceSelector, ""), "namespace-selector",
			"roll workloads only in namespaces that match")
		f.Var(selectorValue(&o.Scope.WorkloadSelector, ""), "workload-selector",
			"of the workloads that opt in, roll only those that match")
		f.BoolVar(&o.IgnoreConfigMaps, "ignore-configmaps", false, "neither read nor watch any ConfigMap")
		f.BoolVar(&o.IgnoreSecrets, "ignore-secrets", false, "neither read nor watch any Secret but restamp's own")
		f.BoolVar(&o.CSI, "csi", false, "follow the SecretProviderClasses of the Secrets Store CSI driver")
		f.BoolVar(&o.Jobs, "jobs", false,
			"run a Job for each change, for the Jobs and CronJobs with "+api.OnChangeAnnotation+": run")
		f.BoolVar(&o.ReloaderJobs, "reloader-jobs", false, "do so for those with Reloader's annotations too")
	})
	group("When to roll", func(f *pflag.FlagSet) {
		f.Var(durationValue(&o.Settle, "5s"), "settle", "how long a workload's config must stay unchanged before it rolls")
		f.Var(durationValue(&o.MinInterval, "30s"), "min-interval",
			"the pause after five rollouts of a workload in quick succession; it doubles up to 10m, and 0 turns it off")
		f.Var(parsed(&o.MaxRollouts, "count", "50", setting.ParseCount), "max-rollouts",
			"how many rollouts may be in flight; 0 is any number")
		f.Var(durationValue(&o.StuckAfter, "5m"), "stuck-after",
			"how long a rollout may make no progress before other namespaces stop waiting for its slot")
		f.BoolVar(&o.DryRun, "dry-run", false, "report the rollouts that would start, and start none")
		f.BoolVar(&o.IgnoreCreated, "ignore-created", false, "roll nothing when a source that was absent is created")
		f.BoolVar(&o.IgnoreDeleted, "ignore-deleted", false, "roll nothing when an optional source is deleted")
		f.BoolVar(&o.Ordering, "order", false, "let a rollout wait for another workload's, by "+api.AfterAnnotation)
		f.BoolVar(&o.Eviction, "evict", false,
			"evict the pods of OnDelete workloads with "+api.StrategyAnnotation+": evict")
	})
	group("Reloading in place", func(f *pflag.FlagSet) {
		f.BoolVar(&o.Reload, "reload", false, "have apps take new files with no restart, by "+api.ReloadAnnotation)
		f.BoolVar(&o.ReloadExec, "reload-exec", false, "let that be a command in the pod")
		f.Var(durationValue(&o.syncPeriod, "90s"), "reload-sync-period",
			"the longest that a kubelet leaves a volume's files as they are; a reload is repeated after it")
	})
	group("Pinning", func(f *pflag.FlagSet) {
		f.Var(parsed(&o.Pinning, "kinds", "", pin.ParseKinds), "pin",
			"let workloads pin these kinds to their revisions: configmaps, secrets (default: none)")
	})
	group("Notifications", func(f *pflag.FlagSet) {
		f.StringVar(&o.notifications.URLFile, "notify-url-file", "",
			"the `file` with the address to post to, read anew for each post (default: off)")
		f.Var(choiceValue(&o.notifications.Format, "format", notify.JSON, notify.Slack, notify.Teams), "notify-format",
			"json, slack or teams")
		f.Var(
			parsed(&o.notifications.Events, "events", "waiting,started,completed,failed,halted", notify.ParseEvents),
			"notify-events",
			"what to tell of a rollout",
		)
	})
	group("Cluster", func(f *pflag.FlagSet) {
		f.Var(nameValue(&o.OwnNamespace, ""), "own-namespace",
			"where the key and the lease live; it never limits what is watched (default: the pod's)")
		f.Var(nameValue(&o.Instance, "restamp"), "instance",
			"tells this shard's lease, certificate and webhook configuration from those of others")
		f.BoolVar(&o.leaderElect, "leader-elect", true,
			"roll only while holding the lease; turn off for a single replica only")
	})
	group("Connecting, as with kubectl", o.kubeconfig.AddTo)
	group("Serving", func(f *pflag.FlagSet) {
		f.StringVar(&o.certDir, "cert-dir", "",
			"the `folder` with the webhook's tls.crt and tls.key (default: restamp issues its own)")
		f.StringVar(&o.clientCAFile, "client-ca-file", "",
			"know the API server by a certificate from a CA in this `file`, and not by a token")
		f.StringVar(&o.tokenSecret, "token-secret", "",
			"the `name` of a Secret with the token that ends the webhook's paths (default: restamp makes a token, "+
				"and writes the paths)")
		f.Var(addressValue(&o.webhookAddress, ":9443"), "webhook-bind-address", "where to serve admission")
		f.Var(addressValue(&o.metricsAddress, ":8080"), "metrics-bind-address", "where to serve /metrics; 0 turns it off")
		f.Var(addressValue(&o.healthAddress, ":8081"), "health-probe-bind-address",
			"where to serve /healthz and /readyz; 0 turns it off")
		f.Var(addressValue(&o.pprofAddress, ""), "pprof-bind-address", "where to serve /debug/pprof/ (default: off)")
		f.Var(durationValue(&o.drain, "5s"), "drain", "how long to go on admitting after SIGTERM, while endpoints catch up")
	})
	group("Logging", func(f *pflag.FlagSet) {
		f.Var(levelValue(&o.logLevel), "log-level", "debug, info, warn or error; debug gives the reason for each decision")
		f.Var(choiceValue(&o.logFormat, "format", jsonLog, textLog), "log-format", "json or text")
	})

	cmd.SetUsageFunc(func(cmd *cobra.Command) error {
		_, err := fmt.Fprintf(cmd.OutOrStderr(), "Usage:\n  %s\n%s", cmd.UseLine(), usage.String())
		return err
	})
}

// complete adds what follows from the flags.
func (o *options) complete() {
	o.Kinds = o.Features.Kinds(o.customKinds)
	o.Extensions = extensions()
}

func (o *options) validate() error {
	if o.webhookAddress == "" {
		return errors.New("--webhook-bind-address cannot be turned off")
	}
	if strings.Contains(o.notifications.URLFile, "://") {
		return errors.New("--notify-url-file takes a file that holds the address, not the address itself")
	}
	if o.tokenSecret != "" && o.clientCAFile != "" {
		return errors.New("--token-secret has no effect with --client-ca-file")
	}
	if o.ReloaderJobs && (!o.Jobs || !o.Reloader) {
		return errors.New("--reloader-jobs has no effect without --jobs and --opt-in=reloader")
	}
	if o.ReloadExec && !o.Reload {
		return errors.New("--reload-exec has no effect without --reload")
	}
	if len(o.SourceKinds()) == 0 {
		return errors.New("--ignore-configmaps and --ignore-secrets leave nothing to watch")
	}
	for _, kind := range api.SourceKinds() {
		if o.Pinning.Allows(kind) && !o.Follows(kind) {
			return fmt.Errorf("--pin=%s and --ignore-%[1]s cannot be combined", kind.Resource())
		}
	}
	return o.Scope.Validate()
}
