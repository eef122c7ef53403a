package main

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"sync"
	"time"
)

const mounted = "/var/run/secrets/kubernetes.io/serviceaccount/"

type object = map[string]any

type api struct {
	http                     *http.Client
	server, token, namespace string
}

type refusal struct {
	code int
	text string
}

func (r refusal) Error() string { return fmt.Sprintf("%d: %s", r.code, r.text) }

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

// connect reads a kubeconfig written as JSON, or else a pod's own credentials.
func connect() *api {
	var a api
	var ca []byte
	if path := os.Getenv("KUBECONFIG"); path != "" {
		var config struct {
			Clusters []struct {
				Cluster struct {
					Server string
					CA     []byte `json:"certificate-authority-data"`
				}
			}
			Users    []struct{ User struct{ Token string } }
			Contexts []struct{ Context struct{ Namespace string } }
		}
		must(0, json.Unmarshal(must(os.ReadFile(path)), &config))
		a.server, ca = config.Clusters[0].Cluster.Server, config.Clusters[0].Cluster.CA
		a.token, a.namespace = config.Users[0].User.Token, config.Contexts[0].Context.Namespace
	} else {
		a.server = "https://" + net.JoinHostPort(os.Getenv("KUBERNETES_SERVICE_HOST"), os.Getenv("KUBERNETES_SERVICE_PORT"))
		ca = must(os.ReadFile(mounted + "ca.crt"))
		a.token = string(must(os.ReadFile(mounted + "token")))
		a.namespace = string(must(os.ReadFile(mounted + "namespace")))
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(ca)
	a.http = &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}}
	return &a
}

func (a *api) open(method, path string, body any) (io.ReadCloser, error) {
	var payload io.Reader
	if body != nil {
		payload = bytes.NewReader(must(json.Marshal(body)))
	}
	request := must(http.NewRequest(method, a.server+path, payload))
	request.Header.Set("Authorization", "Bearer "+a.token)
	request.Header.Set("Content-Type", "application/json")
	reply, err := a.http.Do(request)
	if err != nil {
		return nil, err
	}
	if reply.StatusCode >= 400 {
		defer reply.Body.Close()
		text, _ := io.ReadAll(reply.Body)
		return nil, refusal{reply.StatusCode, string(text)}
	}
	return reply.Body, nil
}

func (a *api) call(method, path string, body any) (object, error) {
	reply, err := a.open(method, path, body)
	if err != nil {
		return nil, err
	}
	defer reply.Close()
	var answer object
	return answer, json.NewDecoder(reply).Decode(&answer)
}

// A cache holds one resource's objects by name, as a list and a watch deliver them.
type cache struct {
	sync.Mutex
	objects map[string]object
}

func (a *api) follow(path string, changed func()) *cache {
	c, listed := &cache{}, make(chan bool, 1)
	go func() {
		for {
			log.Println("following", path, "ended:", a.fill(c, path, listed, changed))
			time.Sleep(100 * time.Millisecond)
		}
	}()
	<-listed
	return c
}

func (a *api) fill(c *cache, path string, listed chan bool, changed func()) error {
	list, err := a.call("GET", path, nil)
	if err != nil {
		return err
	}
	c.Lock()
	c.objects = map[string]object{}
	for _, item := range list["items"].([]any) {
		c.objects[text(item, "metadata", "name")] = item.(object)
	}
	c.Unlock()
	select {
	case listed <- true:
	default:
	}
	changed()
	stream, err := a.open("GET", path+"?watch=true&resourceVersion="+text(list, "metadata", "resourceVersion"), nil)
	if err != nil {
		return err
	}
	defer stream.Close()
	for events := json.NewDecoder(stream); ; changed() {
		var event struct {
			Type   string
			Object object
		}
		if err := events.Decode(&event); err != nil || event.Type == "ERROR" {
			return err
		}
		c.Lock()
		c.objects[text(event.Object, "metadata", "name")] = event.Object
		if event.Type == "DELETED" {
			delete(c.objects, text(event.Object, "metadata", "name"))
		}
		c.Unlock()
	}
}

// all returns copies, which the caller may change.
func (c *cache) all() (copies map[string]object) {
	c.Lock()
	defer c.Unlock()
	must(0, json.Unmarshal(must(json.Marshal(c.objects)), &copies))
	return copies
}

func text(value any, path ...string) string {
	for _, key := range path {
		parent, _ := value.(object)
		if value = parent[key]; value == nil {
			return ""
		}
	}
	return fmt.Sprint(value)
}
