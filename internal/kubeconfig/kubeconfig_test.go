package kubeconfig

import (
	"encoding/base64"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/spf13/pflag"
	"k8s.io/client-go/discovery"
)

func TestOIDCUserCanImpersonate(t *testing.T) {
	sent := make(chan http.Header, 1)
	server := httptest.NewTLSServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { sent <- r.Header }))
	defer server.Close()
	token := "e30." + base64.RawURLEncoding.EncodeToString([]byte(`{"exp":32503680000}`)) + ".c2ln"
	path := filepath.Join(t.TempDir(), "kubeconfig")
	if err := os.WriteFile(path, []byte(`
clusters: [{name: c, cluster: {server: "`+server.URL+`", insecure-skip-tls-verify: true}}]
users: [{name: u, user: {auth-provider: {name: oidc, config: {client-id: x, idp-issuer-url: "`+server.URL+`", id-token: `+token+`}}}}]
contexts: [{name: shop, context: {cluster: c, user: u, namespace: shop}}]
`), 0o600); err != nil {
		t.Fatal(err)
	}

	var f Flags
	flags := pflag.NewFlagSet("test", pflag.ContinueOnError)
	f.AddTo(flags)
	if err := flags.Parse([]string{"--kubeconfig", path, "--context=shop", "--as=deployer", "--as-group=ops"}); err != nil {
		t.Fatal(err)
	}
	config, namespace, err := f.Load("test")
	if err != nil || namespace != "shop" {
		t.Fatalf("got the namespace %q, and %v", namespace, err)
	}
	if err := discovery.NewDiscoveryClientForConfigOrDie(config).RESTClient().Get().Do(t.Context()).Error(); err != nil {
		t.Fatal(err)
	}
	header := <-sent
	for name, want := range map[string]string{"Authorization": "Bearer " + token, "Impersonate-User": "deployer", "Impersonate-Group": "ops"} {
		if got := header.Get(name); got != want {
			t.Errorf("%s is %q, want %q", name, got, want)
		}
	}
}
