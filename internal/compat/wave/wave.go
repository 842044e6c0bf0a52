// Package wave reads Wave's annotations.
package wave

import (
	"errors"
	"strings"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/compat"
	"github.com/restamp/restamp/internal/setting"
	"github.com/restamp/restamp/internal/source"
	"github.com/restamp/restamp/internal/workload"
)

const (
	prefix        = "wave.pusher.com/"
	updateKey     = prefix + "update-on-config-change"
	configMapsKey = prefix + "extra-configmaps"
	secretsKey    = prefix + "extra-secrets"

	// Wave writes these itself.
	hashKey = prefix + "config-hash"
	// SchedulingDisabled holds the scheduler name that Wave has replaced.
	SchedulingDisabled = prefix + "scheduling-disabled"
)

// Peer acts on the annotations in the mode wave.
type Peer struct{}

// Enrolment implements workload.Peer.
func (Peer) Enrolment(o *workload.Object, terms workload.Terms) workload.Enrolment {
	if !terms.Wave {
		return workload.Out
	}
	if enabled, _ := setting.ParseBool(o.Metadata.Annotations[updateKey]); enabled {
		return workload.In
	}
	if len(complaints(o)) > 0 {
		return workload.Unclear
	}
	return workload.Out
}

// RunsJobs implements workload.Peer.
func (Peer) RunsJobs(*workload.Object, workload.Terms) bool { return false }

// Read implements workload.Peer. It includes the extra sources.
func (Peer) Read(d workload.Draft) {
	if d.Terms.Wave {
		include(d, configMapsKey, api.ConfigMap)
		include(d, secretsKey, api.Secret)
	}
}

func include(d workload.Draft, key string, kind api.SourceKind) {
	for _, item := range d.Limited(key, setting.ParseList(d.Object.Metadata.Annotations[key])) {
		namespace, name, qualified := strings.Cut(item, "/")
		if !qualified {
			namespace, name = d.Namespace, item
		}
		ref, err := api.ParseRef(api.Ref{Namespace: namespace, Kind: kind, Name: name}.String(), d.Namespace)
		if err != nil {
			err = errors.New(`write "NAME" or "NAMESPACE/NAME"`)
		}
		if d.Readable(key, item, err) {
			d.Include(ref, source.Always)
		}
	}
}

// Complaints implements workload.Peer.
func (Peer) Complaints(o *workload.Object, terms workload.Terms) []string {
	if !terms.Wave {
		return compat.ModeIsOff(o, "wave", isSetting)
	}
	return complaints(o)
}

func isSetting(key string) bool {
	return strings.HasPrefix(key, prefix) && key != hashKey && key != SchedulingDisabled
}

func complaints(o *workload.Object) (all []string) {
	for _, key := range compat.Keys(o.Metadata.Annotations, isSetting) {
		text := o.Metadata.Annotations[key]
		_, err := setting.ParseBool(text)
		switch {
		case key == updateKey && err != nil:
			all = append(all, setting.Unreadable(key, text, err))
		case key != updateKey && key != configMapsKey && key != secretsKey:
			all = append(all, setting.Ineffective(key, "Wave has no such annotation"))
		case !o.Has(updateKey) && !o.SpeaksForItself(workload.Modes{Annotation: true}):
			all = append(all, setting.Ineffective(key, "it is no opt-in by itself; add "+updateKey))
		}
	}
	for _, key := range compat.Keys(o.Spec.Template.Meta().Annotations, isSetting) {
		if !o.Has(key) {
			all = append(all, setting.Ineffective(key, workload.MoveToWorkload))
		}
	}
	return all
}
