package reloader

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/compat"
	"github.com/restamp/restamp/internal/setting"
	"github.com/restamp/restamp/internal/source"
	"github.com/restamp/restamp/internal/workload"
)

// Complaints implements workload.Peer.
func (Peer) Complaints(o *workload.Object, terms workload.Terms) []string {
	if !terms.Reloader {
		return compat.ModeIsOff(o, "reloader", isSetting)
	}
	return complaints(o, terms)
}

func isSetting(key string) bool {
	inDomain := strings.HasPrefix(key, domain) || strings.Contains(key, "."+domain)
	return inDomain && key != lastReloadKey && key != PausedAt
}

func isForClass(key string) bool { return strings.HasPrefix(key, api.SecretProviderClass.String()) }

// orphans are the keys that only adjust an opt-in, on a workload that has no key to give or refuse one.
func orphans(o *workload.Object) []string {
	anywhere := func(key string) bool {
		_, onTemplate := o.Spec.Template.Meta().Annotations[key]
		return onTemplate || o.Has(key)
	}
	keys := []string{pauseKey}
	if o.Kind.IsArgoRollout() {
		keys = append(keys, strategyKey)
	}
	for _, kind := range append(api.SourceKinds(), api.SecretProviderClass) {
		if slices.ContainsFunc(chooserKeys(kind), anywhere) {
			return nil
		}
		keys = append(keys, excludeKey(kind))
	}
	return slices.DeleteFunc(keys, func(key string) bool { return !o.Has(key) })
}

func complaints(o *workload.Object, terms workload.Terms) (all []string) {
	for _, key := range compat.Keys(o.Metadata.Annotations, isSetting) {
		all = append(all, complaint(o, key, o.Metadata.Annotations[key], terms))
	}
	template := o.Spec.Template.Meta().Annotations
	for _, key := range compat.Keys(template, isSetting) {
		counts := slices.ContainsFunc(kinds(terms), func(kind api.SourceKind) bool {
			return slices.Contains(chooserKeys(kind), key) && !slices.ContainsFunc(chooserKeys(kind), o.Has)
		})
		switch {
		case counts, isForClass(key) && !terms.CSI:
			all = append(all, complaint(o, key, template[key], terms))
		case o.Metadata.Annotations[key] != template[key]:
			all = append(all, setting.Ineffective(key, workload.MoveToWorkload))
		}
	}
	return slices.DeleteFunc(all, func(complaint string) bool { return complaint == "" })
}

// complaint is empty if the annotation is fine.
func complaint(o *workload.Object, key, text string, terms workload.Terms) string {
	if isForClass(key) && !terms.CSI {
		return workload.SwitchedOff(key, "csi", "csi")
	}
	unless := func(readable bool, form string) string {
		if readable || text == "" {
			return ""
		}
		return setting.Unreadable(key, text, errors.New("write "+form))
	}
	switch key {
	case autoKey, typedAutoKey(api.ConfigMap), typedAutoKey(api.Secret), typedAutoKey(api.SecretProviderClass):
		_, err := strconv.ParseBool(text)
		return unless(err == nil, `"true" or "false"`)
	case searchKey:
		return unless(text == "true" || text == "false", `"true" or "false"`)
	case strategyKey:
		if !o.Kind.IsArgoRollout() {
			return setting.Ineffective(key, workload.OnlyForArgo)
		}
		known := text == string(api.StrategyRestart) || text == string(api.StrategyRollout)
		return unless(known, `"rollout" or "restart"`)
	case pauseKey, reloadKey(api.ConfigMap), reloadKey(api.Secret), reloadKey(api.SecretProviderClass),
		excludeKey(api.ConfigMap), excludeKey(api.Secret), excludeKey(api.SecretProviderClass):
		return ""
	case source.ReloaderMatch, source.ReloaderIgnore:
		return setting.Ineffective(key, "it belongs on a ConfigMap or Secret")
	}
	return setting.Ineffective(key, "Reloader has no such annotation")
}
