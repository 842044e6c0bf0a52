package main

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/cobra"
)

func TestPublicArgsKeepATenantsSettingsAndNoOther(t *testing.T) {
	public := strings.Fields(`--instance=a --own-namespace=ops --config-selector=owner!=helm --workload-selector=shard=a
		--opt-in=reloader,wave --custom-kinds=Swarm.example.com=spec.pod --pin=configmaps,secrets
		--ignore-configmaps=true --ignore-secrets=true --ignore-created=true --ignore-deleted=true --csi=true --jobs=true
		--reloader-jobs=true --evict=true --order=true --reload=true --reload-exec=true --min-interval=1m0s --dry-run=true`)
	private := strings.Fields(`--namespaces=shop,search --exclude-namespaces=hr --namespace-selector=team
		--token-secret=token --notify-url-file=/url`)

	var o options
	run := &cobra.Command{}
	o.addTo(run)
	if err := run.ParseFlags(append(private, public...)); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(public, o.publicArgs()); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
