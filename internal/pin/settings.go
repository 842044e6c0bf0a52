package pin

import (
	"errors"
	"slices"
	"strings"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/setting"
	"github.com/restamp/restamp/internal/source"
	"github.com/restamp/restamp/internal/workload"
)

// ParseKinds reads the list of kinds that an installation may pin.
func ParseKinds(list string) (allowed workload.Pinning, err error) {
	for _, name := range setting.ParseList(list) {
		ref, ok := api.SplitRef(name+"/", "")
		if !ok || ref.Kind == api.SecretProviderClass {
			return allowed, errors.New(`write "configmaps", or "configmaps,secrets"`)
		}
		allowed.ConfigMaps = allowed.ConfigMaps || ref.Kind == api.ConfigMap
		allowed.Secrets = allowed.Secrets || ref.Kind == api.Secret
	}
	return allowed, nil
}

// ReadSettings marks the uses that restamp.io/pin asks for, and reads restamp.io/on-failure.
func ReadSettings(d workload.Draft) {
	for _, item := range d.Limited(api.PinAnnotation, items(d.Setting(api.PinAnnotation))) {
		chosen, ok := parseItem(d, item)
		for i, use := range d.Uses {
			switch {
			case !ok, !chosen.Matches(use), use.Excluded, use.Via == source.Include:
			case use.Except != "":
				why := "a copy of " + use.From(d.Namespace) + " would keep its excluded keys from changing too"
				d.Complain(setting.Ineffective(api.PinAnnotation, why))
			default:
				d.Uses[i].Pinned = true
			}
		}
	}
	if d.Restart && d.Pinned() {
		d.Restart = false
		d.Complain(setting.Ineffective(api.StrategyAnnotation, "pods that restart in place would come back on the "+
			"pinned content"))
	}
	readOnFailure(d)
}

func items(text string) []string {
	on, err := setting.ParseBool(text)
	switch {
	case err != nil:
		return setting.ParseList(text)
	case on:
		return []string{"configmap/*"}
	}
	return nil
}

// parseItem complains, and returns false, if the item can pin nothing.
func parseItem(d workload.Draft, item string) (source.Exclusion, bool) {
	ineffective := func(why string) { d.Complain(setting.Ineffective(api.PinAnnotation, why)) }
	unreadable := func(how string) { d.Readable(api.PinAnnotation, item, errors.New(how)) }
	ref, ok := api.SplitRef(item, d.Namespace)
	chosen, err := source.ParseExclusion(item, d.Namespace)
	wildcard := strings.ContainsAny(ref.Name, "*?")
	consumed := slices.ContainsFunc(d.Uses, func(use source.Use) bool {
		return use.Ref == ref && use.Via != source.Include
	})

	switch {
	case !ok || err != nil || chosen.Key != "" || ref.Namespace != d.Namespace || ref.Kind == api.SecretProviderClass:
		unreadable(`write "true", "configmap/PREFIX-*" or "secret/NAME"`)
	case ref.Kind == api.Secret && wildcard:
		unreadable("name each Secret in full, since going back to a revoked password does harm")
	case d.TemplateFrom() != "":
	case !d.Kind.HasRevisions():
		ineffective("only Deployments, StatefulSets, DaemonSets and Argo Rollouts can be pinned")
	case !d.Terms.Pinning.On():
		d.Complain(workload.SwitchedOff(api.PinAnnotation, "pin", "pinning"))
	case !d.Terms.Pinning.Allows(ref.Kind):
		ineffective("pinning " + item + " takes --pin=" + ref.Kind.Resource() +
			"; for Secrets, that is the chart's pinning.secrets")
	case !wildcard && !consumed:
		ineffective("the pods do not consume " + item)
	default:
		return chosen, true
	}
	return chosen, false
}

func readOnFailure(d workload.Draft) {
	text := d.Setting(api.OnFailureAnnotation)
	switch strings.ReplaceAll(strings.ToLower(strings.TrimSpace(text)), "-", "") {
	case "", "none":
	case "rollback", "undo":
		d.RollsBack = d.Pinned()
		if !d.RollsBack && d.TemplateFrom() == "" {
			why := "only a workload with " + api.PinAnnotation + " can go back to earlier config"
			d.Complain(setting.Ineffective(api.OnFailureAnnotation, why))
		}
	default:
		d.Readable(api.OnFailureAnnotation, text, errors.New(`write "rollback" or "none"`))
	}
}
