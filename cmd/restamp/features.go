package main

import (
	"github.com/restamp/restamp/internal/action"
	"github.com/restamp/restamp/internal/action/argo"
	"github.com/restamp/restamp/internal/action/evict"
	"github.com/restamp/restamp/internal/action/job"
	"github.com/restamp/restamp/internal/action/reload"
	"github.com/restamp/restamp/internal/action/template"
	"github.com/restamp/restamp/internal/compat/reloader"
	"github.com/restamp/restamp/internal/compat/wave"
	"github.com/restamp/restamp/internal/csi"
	"github.com/restamp/restamp/internal/order"
	"github.com/restamp/restamp/internal/pin"
	"github.com/restamp/restamp/internal/workload"
	"github.com/restamp/restamp/watcher"
	"github.com/restamp/restamp/webhook"
)

// This file is the only list of the features.

// extensions are there whatever the flags say, so that a setting of a feature that is off gets a complaint.
func extensions() workload.Extensions {
	return workload.Extensions{
		Sources: []func(workload.Draft){csi.ReadSources},
		Peers:   []workload.Peer{wave.Peer{}, reloader.Peer{}},
		Readers: []func(workload.Draft){pin.ReadSettings, reload.ReadSettings},
	}
}

// actions needs few flags, since a workload's view asks for none that is off.
func (r *replica) actions() action.Set {
	client := r.cluster.kube
	actions := action.Set{job.Action{Client: client}, evict.Action{Client: client}, argo.Action{Client: client}}
	if r.Pinning.On() {
		actions = append(actions, evict.Stuck{Client: client})
	}
	actions = append(actions, template.Action{})

	caller := reload.NewCaller(client, r.cluster.config, r.metrics.ReloadCalls)
	return append(action.Set{reload.Action{Caller: caller, SyncPeriod: r.syncPeriod, Otherwise: actions}}, actions...)
}

func (r *replica) addToWebhook(config *webhook.Config) {
	if r.Pinning.On() {
		config.Pinner = r.pinner()
	}
	if r.CSI {
		config.Classes = r.classReader()
	}
}

// addToWatcher makes the features anew for each term as the leader.
func (r *replica) addToWatcher(config *watcher.Config) {
	// It also takes back the labels that it gave while Argo Rollouts were among the kinds.
	config.Optional = append(config.Optional, argo.OptIn{Settings: &r.Settings, Client: r.cluster.kube})
	if r.Ordering {
		config.Optional = append(config.Optional, order.Feature{Settings: &r.Settings, Client: r.cluster.kube})
	}
	if r.Pinning.On() {
		config.Optional = append(config.Optional, pin.NewMisses(r.pinner(), config.Feeds))
	}
	if r.CSI {
		tracker := csi.NewTracker(r.classReader())
		config.Classes = tracker
		config.Optional = append(config.Optional, tracker)
	}
}

func (r *replica) pinner() *pin.Pinner {
	return pin.NewPinner(pin.Config{
		Settings: &r.Settings,
		Client:   r.cluster.kube,
		Metadata: r.cluster.metadata,
		Key:      r.keys.Key,
	})
}

func (r *replica) classReader() csi.Reader {
	return csi.Reader{Client: r.cluster.kube}
}
