package workload

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/source"
)

// Wave's annotations.
const (
	wavePrefix     = "wave.pusher.com/"
	waveUpdate     = wavePrefix + "update-on-config-change"
	waveConfigMaps = wavePrefix + "extra-configmaps"
	waveSecrets    = wavePrefix + "extra-secrets"

	// Wave writes these itself.
	waveHash = wavePrefix + "config-hash"
	// WaveSchedulingDisabled holds the scheduler name that Wave has replaced.
	WaveSchedulingDisabled = wavePrefix + "scheduling-disabled"
)

func (o *Object) waveEnabled() bool {
	enabled, _ := api.ParseBool(o.Metadata.Annotations[waveUpdate])
	return enabled
}

// addWave includes the extra sources.
func (v *View) addWave(o *Object) {
	for i, key := range []string{waveConfigMaps, waveSecrets} {
		for _, item := range v.limited(key, api.ParseList(o.Metadata.Annotations[key])) {
			namespace, name, qualified := strings.Cut(item, "/")
			if !qualified {
				namespace, name = v.Namespace, item
			}
			ref, err := api.ParseRef(api.Ref{Namespace: namespace, Kind: api.SourceKinds()[i], Name: name}.String(), v.Namespace)
			if err != nil {
				err = errors.New(`write "NAME" or "NAMESPACE/NAME"`)
			}
			if v.readable(key, item, err) {
				v.include(ref, source.Always)
			}
		}
	}
}

func isWave(key string) bool {
	return strings.HasPrefix(key, wavePrefix) && key != waveHash && key != WaveSchedulingDisabled
}

func (o *Object) waveComplaints() []string {
	var complaints []string
	for _, key := range keysThat(isWave, o.Metadata.Annotations) {
		text := o.Metadata.Annotations[key]
		switch _, err := api.ParseBool(text); {
		case key == waveUpdate && err != nil:
			complaints = append(complaints, api.Unreadable(key, text, err))
		case key != waveUpdate && key != waveConfigMaps && key != waveSecrets:
			complaints = append(complaints, api.Ineffective(key, "Wave has no such annotation"))
		case !o.has(waveUpdate) && !o.SpeaksForItself(Modes{Annotation: true}):
			complaints = append(complaints, api.Ineffective(key, "it is no opt-in by itself; add "+waveUpdate))
		}
	}
	for _, key := range keysThat(isWave, o.Spec.Template.Meta().Annotations) {
		if !o.has(key) {
			complaints = append(complaints, api.Ineffective(key, moveToWorkload))
		}
	}
	return complaints
}

func (o *Object) has(annotation string) bool {
	_, ok := o.Metadata.Annotations[annotation]
	return ok
}

func keysThat(match func(string) bool, set map[string]string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(set)), func(key string) bool { return !match(key) })
}
