package migration

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/inspect"
	"github.com/restamp/restamp/internal/setting"
)

const reloaderDomain = "reloader.stakater.com/"

// annotationFlags gives the default of each flag that renames one of Reloader's annotations.
func annotationFlags() map[string]string {
	return map[string]string{
		"auto-annotation":                        reloaderDomain + "auto",
		"auto-search-annotation":                 reloaderDomain + "search",
		"pause-deployment-annotation":            "deployment." + reloaderDomain + "pause-period",
		"configmap-annotation":                   "configmap." + reloaderDomain + "reload",
		"configmap-auto-annotation":              "configmap." + reloaderDomain + "auto",
		"secret-annotation":                      "secret." + reloaderDomain + "reload",
		"secret-auto-annotation":                 "secret." + reloaderDomain + "auto",
		"secretproviderclass-annotation":         "secretproviderclass." + reloaderDomain + "reload",
		"secretproviderclass-auto-annotation":    "secretproviderclass." + reloaderDomain + "auto",
		"configmap-exclude-annotation":           "configmaps.exclude." + reloaderDomain + "reload",
		"secret-exclude-annotation":              "secrets.exclude." + reloaderDomain + "reload",
		"secretproviderclass-exclude-annotation": "secretproviderclasses.exclude." + reloaderDomain + "reload",
		"search-match-annotation":                reloaderDomain + "match",
		"ignore-annotation":                      reloaderDomain + "ignore",
	}
}

// readReloader translates Reloader's flags and variables into the chart's values.
func (s *peerSettings) readReloader(flags *pflag.FlagSet, args []string, running inspect.RunningPeer) error {
	for name, key := range annotationFlags() {
		flags.String(name, key, "")
	}
	flags.BoolVar(&s.autoReloadAll, "auto-reload-all", false, "")
	flags.StringSliceVar(&s.ignoredKinds, "ignored-workload-types", nil, "")
	flags.StringSliceVar(&s.values.ExcludeNamespaces, "namespaces-to-ignore", nil, "")
	var (
		csi               = flags.Bool("enable-csi-integration", false, "")
		argo              = flags.String("is-Argo-Rollouts", "false", "")
		onCreate          = flags.String("reload-on-create", "false", "")
		onDelete          = flags.String("reload-on-delete", "false", "")
		ignoredSources    = flags.StringSlice("resources-to-ignore", nil, "")
		namespaceSelector = flags.StringSlice("namespace-selector", nil, "")
		sourceSelector    = flags.StringSlice("resource-label-selector", nil, "")
	)
	differences := map[string]string{
		"reload-on-create": "restamp does not roll when a source is created that a pattern matches, " +
			"or that the pods were waiting for",
		"reload-on-delete": "restamp rolls for a deletion only if the pods consume the source as optional",
		"webhook-url":      "restamp rolls workloads, where Reloader only calls that address",
	}
	if err := s.parse(flags, args, differences); err != nil {
		return err
	}
	s.readRenames(flags)
	if err := s.readEnvironment(running.Container, running.Workload.Namespace); err != nil {
		return err
	}

	values := &s.values
	values.NamespaceSelector = selectorOf(*namespaceSelector)
	if len(values.Namespaces) > 0 {
		// Reloader goes by these only if it watches all namespaces.
		values.NamespaceSelector = ""
		values.ExcludeNamespaces = nil
	}
	if len(*sourceSelector) > 0 {
		values.ConfigSelector = selectorOf(*sourceSelector)
	}
	if s.autoReloadAll {
		values.OptIn = append(values.OptIn, "namespace")
	}
	values.IgnoreConfigMaps = namesKind(*ignoredSources, api.ConfigMap)
	values.IgnoreSecrets = namesKind(*ignoredSources, api.Secret)
	values.IgnoreCreated = *onCreate != "true"
	values.IgnoreDeleted = *onDelete != "true"
	values.ArgoRollouts = switchedOn(*argo == "true")
	values.CSI = switchedOn(*csi)
	_, err := labels.Parse(values.NamespaceSelector)
	return err
}

func (s *peerSettings) readRenames(flags *pflag.FlagSet) {
	standard := annotationFlags()
	for _, name := range slices.Sorted(maps.Keys(standard)) {
		r := rename{given: flags.Lookup(name).Value.String(), standard: standard[name]}
		if r.given != r.standard {
			s.renames = append(s.renames, r)
			s.noteUnmatched("--"+name, fmt.Sprintf("restamp reads %s, and not %s", r.standard, r.given))
		}
	}
}

// readEnvironment takes the namespace in which Reloader runs.
func (s *peerSettings) readEnvironment(container corev1.Container, namespace string) error {
	if len(container.EnvFrom) > 0 {
		s.noteUnmatched("envFrom", "doctor does not read it. If it sets KUBERNETES_NAMESPACE, "+
			"list that namespace in the chart's namespaces; if it sets ALERT_ON_RELOAD, set the chart's notifications")
	}
	for _, variable := range container.Env {
		on, _ := strconv.ParseBool(variable.Value)
		if variable.Name == "ALERT_ON_RELOAD" && (on || variable.ValueFrom != nil) {
			s.noteUnmatched(variable.Name, "put the address in a Secret, and name that in the chart's notifications.secretName")
		}
		if variable.Name != "KUBERNETES_NAMESPACE" || len(s.values.Namespaces) > 0 {
			continue
		}
		switch {
		case variable.ValueFrom == nil:
			s.values.Namespaces = setting.ParseList(variable.Value)
		case variable.ValueFrom.FieldRef != nil:
			s.values.Namespaces = []string{namespace}
		default:
			return errors.New(variable.Name + " comes from a ConfigMap or Secret, which doctor does not read")
		}
	}
	return nil
}

func namesKind(names []string, kind api.SourceKind) bool {
	return slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, kind.Resource()) })
}

// switchedOn is nil for a value that stays off.
func switchedOn(on bool) *inspect.Switch {
	if on {
		return &inspect.Switch{Enabled: true}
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
