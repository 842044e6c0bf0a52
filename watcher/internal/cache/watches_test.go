package cache_test

import (
	"net/http"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/apitest"
	"github.com/restamp/restamp/internal/config"
)

func TestScope(t *testing.T) {
	shop, bank := apitest.Namespace(apitest.Home), apitest.Namespace("bank")
	workloads := objects{
		apitest.Deployment("annotated").Unlabelled().Annotation(api.EnabledLabel, "true"),
		apitest.Deployment("ledger").In("bank"),
		apitest.Deployment("plain").Unlabelled(),
		apitest.Deployment("web").Label("team", "a"),
	}
	teamA := must(labels.Parse("team=a"))
	selecting := func(s *config.Settings) { s.Scope.NamespaceSelector = teamA }
	enrolling := func(s *config.Settings) { s.NamespaceLabel = true }
	// The server allows no access that it is asked about, and without its answer the cache assumes a ClusterRole.
	clusterRole := map[string]int{"POST selfsubjectaccessreviews": http.StatusInternalServerError}

	for name, test := range map[string]struct {
		configure func(*config.Settings)
		refusals  map[string]int
		// before are the namespaces at the start, and after the writes to them since.
		before, after objects
		want          string
	}{
		"the default":           {want: "ledger web"},
		"listed namespaces":     {configure: func(s *config.Settings) { s.Scope.Namespaces = []string{"bank"} }, want: "ledger"},
		"excluded namespaces":   {configure: func(s *config.Settings) { s.Scope.ExcludeNamespaces = []string{"bank"} }, want: "web"},
		"a workload selector":   {configure: func(s *config.Settings) { s.Scope.WorkloadSelector = teamA }, want: "web"},
		"the mode annotation":   {configure: func(s *config.Settings) { s.Annotation = true }, want: "annotated ledger web"},
		"an enrolled namespace": {configure: enrolling, before: objects{shop.Label(api.EnabledLabel, "true")}, want: "annotated ledger plain web"},
		"a namespace enrols":    {configure: enrolling, after: objects{shop.Label(api.EnabledLabel, "true")}, want: "annotated ledger plain web"},
		"a namespace withdraws": {configure: enrolling, before: objects{shop.Label(api.EnabledLabel, "true")}, after: objects{shop}, want: "ledger web"},
		"a selected namespace, under Roles": {
			configure: selecting, before: objects{shop.Label("team", "a"), bank}, want: "web",
		},
		"the selection moves, under Roles": {
			configure: selecting, before: objects{shop.Label("team", "a")}, after: objects{shop, bank.Label("team", "a")}, want: "ledger",
		},
		"a selected namespace, under a ClusterRole": {
			configure: selecting, refusals: clusterRole, before: objects{shop.Label("team", "a"), bank}, want: "web",
		},
		"the selection moves, under a ClusterRole": {
			configure: selecting, refusals: clusterRole, before: objects{shop.Label("team", "a")}, after: objects{shop, bank.Label("team", "a")}, want: "ledger",
		},
	} {
		start := setup{objects: append(test.before, workloads...), refusals: test.refusals, configure: test.configure}
		start.run(t, name, func(f *fixture) {
			f.put(test.after...)
			f.awaitListings()
			var cached []string
			for _, w := range workloads {
				if found := f.get(w); found != nil {
					cached = append(cached, found.Name)
				}
			}
			f.want("cached", names(test.want), cached)
			f.want("unlisted", []string{}, f.handler.unlistedNamespaces())
		})
	}
}

func TestRefusedListing(t *testing.T) {
	web, db := apitest.Deployment("web"), apitest.StatefulSet("db")
	start := setup{objects: objects{web, db}, refusals: map[string]int{"GET statefulsets": http.StatusForbidden}}
	start.run(t, "stalls no other kind, and is tried again", func(f *fixture) {
		added, _ := f.handler.take()
		f.want("added at first", names("web"), added)
		f.want("unlisted at first", []string{metav1.NamespaceAll}, f.handler.unlistedNamespaces())

		f.server.Refuse("GET statefulsets", 0)
		f.awaitListings()
		added, _ = f.handler.take()
		f.want("added later", names("db"), added)
		f.want("unlisted later", []string{}, f.handler.unlistedNamespaces())
	})
}

func TestSourceOutsideTheScope(t *testing.T) {
	flags := apitest.ConfigMap("flags").In("bank")
	web := apitest.Deployment("web").Annotation(api.IncludeAnnotation, "bank/configmap/flags")
	for name, configure := range map[string]func(*config.Settings){
		"in a namespace that is not listed": func(s *config.Settings) { s.Scope.Namespaces = []string{apitest.Home} },
		"in one that is excluded":           func(s *config.Settings) { s.Scope.ExcludeNamespaces = []string{"bank"} },
	} {
		setup{objects: objects{flags, web}, configure: configure}.run(t, name, func(f *fixture) {
			f.handler.take()
			f.put(flags)
			_, enqueued := f.handler.take()
			f.want("enqueued", names("web"), enqueued)
		})
	}
}
