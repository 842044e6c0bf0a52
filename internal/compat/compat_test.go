package compat_test

import (
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/restamp/restamp/internal/compat/reloader"
	"github.com/restamp/restamp/internal/compat/wave"
	"github.com/restamp/restamp/internal/workload"
)

const (
	reloadSecrets  = "secret.reloader.stakater.com/reload"
	excludeSecrets = "secrets.exclude.reloader.stakater.com/reload"
	waveUpdate     = "wave.pusher.com/update-on-config-change"
	waveExtras     = "wave.pusher.com/extra-secrets"
)

func parse(t *testing.T, text string) *workload.Object {
	t.Helper()
	o := workload.Object{Kind: workload.Kinds()[0]}
	if err := yaml.Unmarshal([]byte(text), &o); err != nil {
		t.Fatal(err)
	}
	return &o
}

func withPeers(terms workload.Terms) workload.Terms {
	terms.Peers = []workload.Peer{wave.Peer{}, reloader.Peer{}}
	return terms
}
