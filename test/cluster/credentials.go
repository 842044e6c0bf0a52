package cluster

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/keyutil"

	"github.com/restamp/restamp/test/loopback"
	"github.com/restamp/restamp/test/pki"
)

const (
	caFile          = "ca.crt"
	servingCertFile = "apiserver.crt"
	servingKeyFile  = "apiserver.key"
	signingKeyFile  = "service-accounts.key"
	tokenFile       = "tokens.csv"

	// tokenLifetime outlasts any playground, since nothing renews a token here.
	tokenLifetime = 365 * 24 * time.Hour
)

// createCredentials writes the API server's keys, and sets up the administrator. The node may be nil.
func (c *Cluster) createCredentials(server string, node *RealNode) error {
	ca, err := pki.NewAuthority("restamp local cluster")
	if err != nil {
		return err
	}
	token := rand.Text()
	c.Config = &rest.Config{Host: server, BearerToken: token, TLSClientConfig: rest.TLSClientConfig{CAData: ca.PEM}, QPS: -1}
	hosts, tokens := []string{loopback.Host}, token+",admin,admin,system:masters\n"
	if node != nil {
		kubelet, err := c.admitKubelet(node)
		if err != nil {
			return err
		}
		hosts, tokens = append(hosts, node.apiAddress()), tokens+kubelet
	}

	serving, err := ca.Issue(hosts...)
	if err != nil {
		return err
	}
	signingKey, err := keyutil.MakeEllipticPrivateKeyPEM()
	if err != nil {
		return err
	}
	for name, content := range map[string][]byte{
		caFile:          ca.PEM,
		servingCertFile: serving.Cert,
		servingKeyFile:  serving.Key,
		signingKeyFile:  signingKey,
		tokenFile:       []byte(tokens),
	} {
		if err := os.WriteFile(c.path(name), content, 0o600); err != nil {
			return err
		}
	}

	if c.Client, err = kubernetes.NewForConfig(c.Config); err != nil {
		return err
	}
	c.Kubeconfig = c.path("kubeconfig")
	return c.writeKubeconfig(c.Kubeconfig, server, metav1.NamespaceDefault, token)
}

// KubeconfigFor returns the path of a new kubeconfig that acts as an existing
// ServiceAccount.
func (c *Cluster) KubeconfigFor(ctx context.Context, namespace, serviceAccount string) (string, error) {
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{
		ExpirationSeconds: new(int64(tokenLifetime.Seconds())),
	}}
	granted, err := c.Client.CoreV1().ServiceAccounts(namespace).CreateToken(ctx, serviceAccount, request, metav1.CreateOptions{})
	if err != nil {
		return "", fmt.Errorf("getting a token for %s/%s: %w", namespace, serviceAccount, err)
	}
	path := c.path("kubeconfig-" + rand.Text())
	return path, c.writeKubeconfig(path, c.Config.Host, namespace, granted.Status.Token)
}

func (c *Cluster) writeKubeconfig(path, server, namespace, token string) error {
	const name = "restamp-local"
	return clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: server, CertificateAuthorityData: c.Config.CAData}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {Token: token}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name, Namespace: namespace}},
		CurrentContext: name,
	}, path)
}
