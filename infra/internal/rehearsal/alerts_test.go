//go:build integration

package rehearsal

import (
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/topk/topk/infra/internal/template"
)

const alertSettings = `
name: alerting
alerts:
  hooked: {window: 1h, over: 5, webhook: "${prod/hook}", secret: "${SIGNING}"}
  mailed: {window: 1h, over: 5}
  unset: {window: 1h, over: 1000, webhook: "${MISSING}"}
`

// inbox collects what a server receives.
type inbox[T any] struct {
	mu       sync.Mutex
	received []T
}

// add returns how many there are now.
func (i *inbox[T]) add(value T) int {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.received = append(i.received, value)
	return len(i.received)
}

func (i *inbox[T]) all() []T {
	i.mu.Lock()
	defer i.mu.Unlock()
	return slices.Clone(i.received)
}

type hookRequest struct {
	id   string
	data template.Value
}

// flakyReceiver verifies every request's signature, and fails the first request.
func flakyReceiver(t *testing.T, secret string) (address string, requests *inbox[hookRequest]) {
	verifier := must(standardwebhooks.NewWebhook(secret))
	requests = &inbox[hookRequest]{}
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		body := must(io.ReadAll(r.Body))
		if err := verifier.Verify(body, r.Header); err != nil {
			t.Errorf("the signature of %s: %v", body, err)
		}
		if requests.add(hookRequest{r.Header.Get("Webhook-Id"), parse(body).Get("data")}) == 1 {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	})
	return server.URL + "/private-path", requests
}

func TestIntegrationAlertsAreDelivered(t *testing.T) {
	c := deployStack(t, alertSettings)
	secret := "whsec_" + base64.StdEncoding.EncodeToString([]byte("the rehearsal's signing key"))
	address, hooks := flakyReceiver(t, secret)
	c.startSecretsManager(map[string]string{"prod/hook": address, "SIGNING": secret})
	published := c.startSNS()
	alerts := c.function("Alerts")
	dispatch := func() error { return c.tickFunctions(alerts.ID) }

	c.post(t, "", []event{{ItemID: "東京", Weight: 9}, {ItemID: "quiet", Weight: 5}})
	c.eventually(t, func() error {
		check(t, dispatch())
		if n := len(hooks.all()); n < 2 {
			return fmt.Errorf("the receiver has had %d requests", n)
		}
		return nil
	})
	t.Run("a failed webhook is retried under the same id", func(t *testing.T) {
		got := hooks.all()
		if len(got) != 2 || got[0].id == "" || got[0].id != got[1].id || got[1].data.Get("item_id").String() != "東京" || got[1].data.Get("min_count").Int() != 9 {
			t.Errorf("the receiver got %v", got)
		}
	})
	t.Run("an alert with no webhook goes to the topic", func(t *testing.T) { checkPublished(t, c, published.all()) })
	t.Run("alerts list shows both deliveries", func(t *testing.T) {
		out, err := c.topk("alerts", "list", "--stack", c.name, "--json")
		check(t, err)
		var got []string
		for _, f := range parse([]byte(out)).Get("firings").List() {
			got = append(got, fmt.Sprint(f.Get("alert"), " ", f.Get("delivery.state"), " ", f.Get("delivery.attempts")))
		}
		slices.Sort(got)
		if !slices.Equal(got, []string{"hooked delivered 2", "mailed delivered 1"}) {
			t.Errorf("listed %s", out)
		}
	})
	t.Run("alerts test sends through the stack", func(t *testing.T) {
		c.during(dispatch, func() {
			out, err := c.topk("alerts", "test", "hooked", "--stack", c.name)
			check(t, err)
			if got := hooks.all(); len(got) != 3 || got[2].data.Get("test").Raw != true || !strings.Contains(out, got[2].id) {
				t.Errorf("the command printed %q, and the receiver got %v", out, got)
			}
			if _, err := c.topk("alerts", "test", "unset", "--stack", c.name); !strings.Contains(fmt.Sprint(err), "the secret MISSING does not exist") {
				t.Errorf("got %v; want a failure that names the secret", err)
			}
		})
	})
	t.Run("the log has the alarm's metric, and no secret", func(t *testing.T) {
		check(t, c.reported(c.stack.Find("AWS::CloudWatch::Alarm", "AlertDelay")))
		if log := strings.Join(alerts.logs(), "\n"); strings.Contains(log, secret) || strings.Contains(log, "private-path") {
			t.Errorf("the function logged a secret:\n%s", log)
		}
	})
	c.wantCalls(t, map[string][]string{"Alerts": {"dynamodb:Query", "dynamodb:PutItem", "secretsmanager:GetSecretValue", "sns:Publish"}})
}

func checkPublished(t *testing.T, c *cloud, published []url.Values) {
	if len(published) != 1 {
		t.Fatalf("published %v; want one message", published)
	}
	m := published[0]
	text, body, _ := strings.Cut(m.Get("Message"), "\n\n")
	if m.Get("TopicArn") != c.stack.Outputs["TopkAlarmTopicArn"].Get("Value").String() || m.Get("Subject") != "topk alert mailed" ||
		!strings.Contains(text, `"東京" is over 5`) || parse([]byte(body)).Get("data.item_id").String() != "東京" {
		t.Errorf("published %v", m)
	}
}
