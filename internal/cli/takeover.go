package cli

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/workload"
)

// allButHelm is the config selector for sources that have no label.
const allButHelm = "owner!=helm"

// A takeover is a peer's settings, as far as they bear on its replacement.
type takeover struct {
	peer
	values Values
	// autoReloadAll and ignoredKinds are Reloader's flags of those names.
	autoReloadAll bool
	ignoredKinds  []string
	renames       []rename
	// unmatched are about the settings that restamp has no value for.
	unmatched []string
}

func (p *peer) String() string { return string(*p) }
func (*peer) Type() string     { return "tool" }

func (p *peer) Set(text string) error {
	for _, known := range []peer{reloader, wave} {
		if strings.EqualFold(text, string(known)) {
			*p = known
			return nil
		}
	}
	return errors.New("write reloader or wave")
}

// takeOver reads the peer's container. An empty one stands for the peer's defaults.
func takeOver(p peer, container corev1.Container, namespace string) (*takeover, error) {
	t := &takeover{peer: p, values: Values{OptIn: []string{strings.ToLower(string(p))}, ConfigSelector: allButHelm}}
	flags := pflag.NewFlagSet(string(p), pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.ParseErrorsAllowlist.UnknownFlags = true
	flags.StringSliceVar(&t.values.Namespaces, "namespaces", nil, "")
	args := slices.Concat(container.Command, container.Args)
	if p == reloader {
		if len(container.EnvFrom) > 0 {
			t.unmatched = append(t.unmatched, "envFrom: doctor does not read it. If it sets KUBERNETES_NAMESPACE, "+
				"list that namespace in the chart's namespaces; if it sets ALERT_ON_RELOAD, set the chart's notifications")
		}
		return t, t.readReloader(flags, args, container.Env, namespace)
	}

	// Wave's flags may have one dash.
	for i, arg := range args {
		if strings.HasPrefix(arg, "-") {
			args[i] = "--" + strings.TrimLeft(arg, "-")
		}
	}
	const rate = "restamp limits the rollouts in flight, and not their rate; see the chart's maxRollouts"
	return t, t.parse(flags, args, map[string]string{"update-rate": rate, "update-burst": rate})
}

// parse also notes each flag that is given of those that restamp lacks.
func (t *takeover) parse(flags *pflag.FlagSet, args []string, lacking map[string]string) error {
	for name := range lacking {
		if flags.Lookup(name) == nil {
			flags.String(name, "", "")
		}
	}
	err := flags.Parse(args)
	flags.Visit(func(flag *pflag.Flag) {
		value := strings.Trim(flag.Value.String(), "[]")
		if lacking[flag.Name] != "" && value != "false" && value != "" {
			t.unmatched = append(t.unmatched, fmt.Sprintf("--%s: %s", flag.Name, lacking[flag.Name]))
		}
		if strings.Contains(value, "$(") {
			err = fmt.Errorf("--%s refers to a variable, which doctor cannot expand", flag.Name)
		}
	})
	return err
}

func (t *takeover) readReloader(flags *pflag.FlagSet, args []string, env []corev1.EnvVar, namespace string) error {
	const domain = "reloader.stakater.com/"
	keys := map[string]string{
		"auto-annotation":                     domain + "auto",
		"auto-search-annotation":              domain + "search",
		"pause-deployment-annotation":         "deployment." + domain + "pause-period",
		"configmap-annotation":                "configmap." + domain + "reload",
		"configmap-auto-annotation":           "configmap." + domain + "auto",
		"secret-annotation":                   "secret." + domain + "reload",
		"secret-auto-annotation":              "secret." + domain + "auto",
		"secretproviderclass-annotation":      "secretproviderclass." + domain + "reload",
		"secretproviderclass-auto-annotation": "secretproviderclass." + domain + "auto",
		"search-match-annotation":             domain + "match",
		"ignore-annotation":                   domain + "ignore",
	}
	for name, key := range keys {
		flags.String(name, key, "")
	}
	flags.BoolVar(&t.autoReloadAll, "auto-reload-all", false, "")
	csi, ignored := flags.Bool("enable-csi-integration", false, ""), flags.StringSlice("resources-to-ignore", nil, "")
	onCreate, onDelete := flags.String("reload-on-create", "false", ""), flags.String("reload-on-delete", "false", "")
	flags.StringSliceVar(&t.ignoredKinds, "ignored-workload-types", nil, "")
	flags.StringSliceVar(&t.values.ExcludeNamespaces, "namespaces-to-ignore", nil, "")
	ofNamespaces, ofSources := flags.StringSlice(
		"namespace-selector",
		nil,
		"",
	), flags.StringSlice(
		"resource-label-selector",
		nil,
		"",
	)
	argo := flags.String("is-Argo-Rollouts", "false", "")
	if err := t.parse(flags, args, map[string]string{
		"reload-on-create": "restamp does not roll when a source is created that a pattern matches, " +
			"or that the pods were waiting for",
		"reload-on-delete": "restamp rolls for a deletion only if the pods consume the source as optional",
		"webhook-url":      "restamp rolls workloads, where Reloader only calls that address",
	}); err != nil {
		return err
	}

	for _, name := range slices.Sorted(maps.Keys(keys)) {
		if key, given := keys[name], flags.Lookup(name).Value.String(); given != key {
			t.renames = append(t.renames, rename{given, key})
			t.unmatched = append(t.unmatched, fmt.Sprintf("--%s: restamp reads %s, and not %s", name, key, given))
		}
	}
	for _, v := range env {
		switch on, _ := strconv.ParseBool(v.Value); {
		case v.Name == "ALERT_ON_RELOAD" && (on || v.ValueFrom != nil):
			t.unmatched = append(t.unmatched, v.Name+": put the address in a Secret, "+
				"and name that in the chart's notifications.secretName")
		case v.Name != "KUBERNETES_NAMESPACE" || len(t.values.Namespaces) > 0:
		case v.ValueFrom != nil && v.ValueFrom.FieldRef != nil:
			t.values.Namespaces = []string{namespace}
		case v.ValueFrom != nil:
			return errors.New(v.Name + " comes from a ConfigMap or Secret, which doctor does not read")
		default:
			t.values.Namespaces = api.ParseList(v.Value)
		}
	}
	t.values.NamespaceSelector = selectorOf(*ofNamespaces)
	if len(t.values.Namespaces) > 0 {
		// Reloader goes by these only if it watches all namespaces.
		t.values.NamespaceSelector, t.values.ExcludeNamespaces = "", nil
	}
	if len(*ofSources) > 0 {
		t.values.ConfigSelector = selectorOf(*ofSources)
	}
	if t.autoReloadAll {
		t.values.OptIn = append(t.values.OptIn, "namespace")
	}
	ignores := func(kind api.SourceKind) bool {
		return slices.ContainsFunc(*ignored, func(name string) bool { return strings.EqualFold(name, kind.Resource()) })
	}
	t.values.IgnoreConfigMaps, t.values.IgnoreSecrets = ignores(api.ConfigMap), ignores(api.Secret)
	t.values.IgnoreCreated, t.values.IgnoreDeleted = *onCreate != "true", *onDelete != "true"
	t.values.ArgoRollouts, t.values.CSI = switchedOn(*argo == "true"), switchedOn(*csi)
	_, err := labels.Parse(t.values.NamespaceSelector)
	return err
}

// switchedOn is nil for a value that stays off.
func switchedOn(on bool) *Switch {
	if on {
		return &Switch{Enabled: true}
	}
	return nil
}

// selectorOf translates Reloader's older forms, key:value and key:*.
func selectorOf(terms []string) string {
	for i, term := range terms {
		terms[i] = strings.TrimSuffix(strings.Replace(term, ":", "=", 1), "=*")
	}
	return strings.Join(terms, ",")
}

// terms are those on which the peer takes a workload, and on which restamp would with the values.
func (t *takeover) terms(extensions workload.Extensions) workload.Terms {
	return workload.Terms{
		Extensions: extensions,
		Modes:      workload.Modes{Reloader: t.peer == reloader, Wave: t.peer == wave, NamespaceLabel: t.autoReloadAll},
		Features: workload.Features{
			CSI: t.values.CSI != nil, Jobs: true, ReloaderJobs: true,
			IgnoreConfigMaps: t.values.IgnoreConfigMaps, IgnoreSecrets: t.values.IgnoreSecrets,
		},
		NamespaceEnrolled: t.autoReloadAll,
	}
}
