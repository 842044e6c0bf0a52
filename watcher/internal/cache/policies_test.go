package cache_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/apitest"
	"github.com/restamp/restamp/internal/setting"
)

// In each case the rules have been read with the workload's namespace held, the hold is lifted, and something happens.
func TestNamespaceRules(t *testing.T) {
	shop, own, web := apitest.Namespace(apitest.Home), apitest.Namespace("restamp"), apitest.Deployment("web")
	rules := func(hold *setting.Hold) []setting.Rule {
		return []setting.Rule{
			{Kind: setting.NamespaceKind, Name: apitest.Home, Policy: setting.Policy{Hold: hold}},
			{Kind: setting.NamespaceKind, Name: "restamp", Policy: setting.Policy{Window: "Sat"}},
		}
	}
	held, free := rules(&setting.Hold{}), rules(nil)
	answering := func(code int) func(*fixture) {
		return func(f *fixture) {
			f.server.Refuse("GET namespaces/"+apitest.Home, code)
			f.pass(time.Second)
		}
	}

	for name, test := range map[string]struct {
		meanwhile func(*fixture)
		want      []setting.Rule
		wantErr   bool
	}{
		"a read is shared for up to a second":    {meanwhile: func(f *fixture) { f.pass(time.Second - 1) }, want: held},
		"and no longer":                          {meanwhile: func(f *fixture) { f.pass(time.Second) }, want: free},
		"a later change gets a read of its own":  {meanwhile: func(f *fixture) { f.put(web.EnvFrom("flags")) }, want: free},
		"a lost right leaves the hold in force":  {meanwhile: answering(http.StatusForbidden), want: held},
		"a namespace that has gone holds none":   {meanwhile: answering(http.StatusNotFound), want: free},
		"another failure is not taken for leave": {meanwhile: answering(http.StatusInternalServerError), wantErr: true},
	} {
		all := objects{shop.Annotation(api.HoldAnnotation, "true"), own.Annotation(api.WindowAnnotation, "Sat"), web}
		setup{objects: all}.run(t, name, func(f *fixture) {
			f.want("the first rules", held, must(f.NamespaceRules(f.t.Context(), f.get(web))))
			f.put(shop)
			test.meanwhile(f)

			got, err := f.NamespaceRules(f.t.Context(), f.get(web))
			f.want("failed", test.wantErr, err != nil)
			if err == nil {
				f.want("the second rules", test.want, got)
			}
		})
	}
}
