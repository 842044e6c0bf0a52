package workload

import (
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/source"
)

// Pinning is the kinds of source that an installation may pin.
type Pinning struct{ ConfigMaps, Secrets bool }

// ParsePinning reads a list of kinds.
func ParsePinning(list string) (p Pinning, err error) {
	for _, name := range api.ParseList(list) {
		ref, ok := api.SplitRef(name+"/", "")
		if !ok || ref.Kind == api.SecretProviderClass {
			return p, errors.New(`write "configmaps", or "configmaps,secrets"`)
		}
		p.ConfigMaps, p.Secrets = p.ConfigMaps || ref.Kind == api.ConfigMap, p.Secrets || ref.Kind == api.Secret
	}
	return p, nil
}

// On reports whether any kind may be pinned.
func (p Pinning) On() bool { return p != Pinning{} }

// Allows reports whether that kind may.
func (p Pinning) Allows(kind api.SourceKind) bool {
	return kind == api.ConfigMap && p.ConfigMaps || kind == api.Secret && p.Secrets
}

// HasRevisions reports whether restamp knows where the kind keeps its revisions.
func (k *Kind) HasRevisions() bool { return k.BuiltIn() || k.IsArgoRollout() }

// addPinning marks the uses that restamp.io/pin asks for, and reads restamp.io/on-failure.
func (v *View) addPinning(pin, onFailure string, allowed Pinning) {
	items := api.ParseList(pin)
	if on, err := api.ParseBool(pin); err == nil {
		if items = nil; on {
			items = []string{"configmap/*"}
		}
	}
	for _, item := range v.limited(api.PinAnnotation, items) {
		if chooses := v.parsePin(item, allowed); chooses != nil {
			for i, use := range v.Uses {
				v.Uses[i].Pinned = use.Pinned || chooses(use) && !use.Excluded && use.Via != source.Include
			}
		}
	}
	if v.Restart && v.pinned() {
		v.Restart = false
		v.complain(api.Ineffective(api.StrategyAnnotation, "pods that restart in place would come back on the pinned content"))
	}

	switch strings.ReplaceAll(strings.ToLower(strings.TrimSpace(onFailure)), "-", "") {
	case "", "none":
	case "rollback", "undo":
		if v.RollsBack = v.pinned(); !v.RollsBack && v.TemplateFrom() == "" {
			v.complain(api.Ineffective(api.OnFailureAnnotation, "only a workload with "+api.PinAnnotation+" can go back to earlier config"))
		}
	default:
		v.readable(api.OnFailureAnnotation, onFailure, errors.New(`write "rollback" or "none"`))
	}
}

// pinned reports whether the present revision has pins, or the next is to.
func (v *View) pinned() bool {
	return v.Pins != "" || slices.ContainsFunc(v.Uses, func(use source.Use) bool { return use.Pinned })
}

// parsePin complains, and returns nil, if the item can pin nothing.
func (v *View) parsePin(item string, allowed Pinning) func(source.Use) bool {
	ref, ok := api.SplitRef(item, v.Namespace)
	chooses, err := source.ParseExclusion(item, v.Namespace)
	wildcard := strings.ContainsAny(ref.Name, "*?")
	switch {
	case !ok || err != nil || ref.Namespace != v.Namespace || ref.Kind == api.SecretProviderClass:
		v.readable(api.PinAnnotation, item, errors.New(`write "true", "configmap/PREFIX-*" or "secret/NAME"`))
	case ref.Kind == api.Secret && wildcard:
		v.readable(api.PinAnnotation, item, errors.New("name each Secret in full, since going back to a revoked password does harm"))
	case v.TemplateFrom() != "":
	case !v.Kind.HasRevisions():
		v.complain(api.Ineffective(api.PinAnnotation, "only Deployments, StatefulSets, DaemonSets and Argo Rollouts can be pinned"))
	case !allowed.On():
		v.complain(switchedOff(api.PinAnnotation, "pin", "pinning"))
	case !allowed.Allows(ref.Kind):
		v.complain(api.Ineffective(api.PinAnnotation, "pinning "+item+" takes --pin="+ref.Kind.Resource()+"; for Secrets, that is the chart's pinning.secrets"))
	case !wildcard && !slices.ContainsFunc(v.Uses, func(use source.Use) bool { return use.Ref == ref && use.Via != source.Include }):
		v.complain(api.Ineffective(api.PinAnnotation, "the pods do not consume "+item))
	default:
		return chooses
	}
	return nil
}

// Fallback is where a rollout that starts now goes back to if it fails, or nil. That is the
// present revision if it has come up, or an undo has chosen it. Otherwise it is the unfinished rollout's own fallback.
func (v *View) Fallback(unfinished api.Rollout, now time.Time) *api.Fallback {
	switch phase := v.Phase(now); {
	case !v.RollsBack:
		return nil
	case v.Pins != "" && (phase == Complete || v.Record.RolledBack()):
		return &api.Fallback{Hash: v.Hash, Pins: v.Pins, Template: uint64(v.Template)}
	default:
		return unfinished.Fallback
	}
}
