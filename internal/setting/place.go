package setting

import "github.com/restamp/restamp/internal/api"

// A Place is a kind of object that takes restamp's keys.
type Place string

// The places.
const (
	OnWorkload  Place = "a workload"
	OnSource    Place = "a ConfigMap or Secret"
	OnNamespace Place = "a namespace"
)

func places() []Place { return []Place{OnWorkload, OnSource, OnNamespace} }

// Annotations lists what users may set there.
func (p Place) Annotations() []string {
	hold := []string{api.HoldAnnotation, api.HoldReasonAnnotation, api.HoldUntilAnnotation}
	switch p {
	case OnWorkload:
		return append(
			hold,
			api.IncludeAnnotation,
			api.ExcludeAnnotation,
			api.SettleAnnotation,
			api.StrategyAnnotation,
			api.WindowAnnotation,
			api.PinAnnotation,
			api.OnFailureAnnotation,
			api.OnChangeAnnotation,
			api.AfterAnnotation,
			api.DeadlineAnnotation,
			api.ReloadAnnotation,
		)
	case OnSource:
		return append(hold, api.AllowNamespacesAnnotation, api.MaxRolloutsAnnotation)
	default:
		return append(hold, api.WindowAnnotation)
	}
}

func (p Place) label() string {
	if p == OnSource {
		return api.WatchLabel
	}
	return api.EnabledLabel
}

func userKeys() (keys []string) {
	for _, p := range places() {
		keys = api.Union(keys, append(p.Annotations(), p.label()))
	}
	return keys
}
