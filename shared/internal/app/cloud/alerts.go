package cloud

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/aws/aws-lambda-go/lambda"
	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"
	"github.com/aws/aws-sdk-go-v2/service/sns"

	"github.com/topk/topk/shared/deploy"
	"github.com/topk/topk/shared/internal/base/memo"
	"github.com/topk/topk/shared/internal/base/webhook"
	"github.com/topk/topk/shared/internal/services/alerts"
)

const (
	// secretTTL is how long a rotated secret takes to be used.
	secretTTL = 5 * time.Minute
	// secretTimeout fits a URL's lookup, a signing secret's and the request within the dispatcher's lease.
	secretTimeout = 7 * time.Second
)

// Alerts delivers the alerts that the aggregator has fired, on the messages that Tick queues.
func Alerts(env *Env) (lambda.Handler, error) {
	p, err := env.process()
	topic, noTopic := requiredEnv(deploy.EnvAlertTopic)
	if err := cmp.Or(err, noTopic); err != nil {
		return nil, err
	}
	publish, err := topicPublisher(env.AWS, topic)
	if err != nil {
		return nil, err
	}
	// A connection can die while the function is frozen, and a request on it would waste an attempt.
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.DisableKeepAlives = true
	dispatcher := p.NewDispatcher(alerts.Sender{Lookup: secretLookup(env), Fallback: publish, Transport: transport})
	return onTicks(env, func(ctx context.Context, _ tickMessage) error {
		// Returning this error would make Lambda poll the queue less often. AlertDelay raises the alarm.
		if err := dispatcher.Dispatch(ctx); err != nil {
			env.Logger.Error("could not dispatch alerts", "error", err)
		}
		return nil
	}), nil
}

// secretLookup reads Secrets Manager. If a refresh fails, it logs why and keeps the last value.
func secretLookup(env *Env) func(context.Context, string) (string, error) {
	client := secretsmanager.NewFromConfig(env.AWS)
	secrets := memo.New[string, string](secretTTL, env.Now)
	return func(ctx context.Context, name string) (string, error) {
		return secrets.Get(ctx, name, func(ctx context.Context, last memo.Result[string]) (string, error) {
			value, err := readSecret(ctx, client, name)
			if err != nil && last.Found {
				env.Logger.Warn("could not refresh a secret; using its last value", "error", err)
			}
			return value, err
		}).OrLast()
	}
}

func readSecret(ctx context.Context, client *secretsmanager.Client, name string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, secretTimeout)
	defer cancel()
	out, err := client.GetSecretValue(ctx, &secretsmanager.GetSecretValueInput{SecretId: &name})
	switch code := errorCode(err); {
	case code == "ResourceNotFoundException":
		return "", fmt.Errorf("the secret %s does not exist or has no value; create it in Secrets Manager, in the stack's account and Region", name)
	case code == "AccessDeniedException", code == "DecryptionFailure":
		return "", fmt.Errorf("the alerts function may not read the secret %s; check that it exists, "+
			"that the stack was built from settings that name it, and that its KMS key lets the function's role decrypt", name)
	case code == "InvalidRequestException":
		return "", fmt.Errorf("the secret %s cannot be read in its present state; restore it if it is scheduled for deletion", name)
	case err != nil:
		return "", fmt.Errorf("read the secret %s: %w", name, err)
	case aws.ToString(out.SecretString) == "":
		return "", fmt.Errorf("the secret %s holds no text; store its value with --secret-string", name)
	}
	return *out.SecretString, nil
}

func topicPublisher(config aws.Config, topic string) (func(context.Context, alerts.Message) error, error) {
	parsed, err := arn.Parse(topic)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", deploy.EnvAlertTopic, err)
	}
	// A topic takes messages only in its own Region.
	client := sns.NewFromConfig(config, func(o *sns.Options) { o.Region = parsed.Region })
	return func(ctx context.Context, m alerts.Message) error {
		ctx, cancel := context.WithTimeout(ctx, webhook.Timeout)
		defer cancel()
		_, err := client.Publish(ctx, &sns.PublishInput{
			TopicArn: &topic,
			// A subject must be ASCII and under 100 characters. An alert's name is ASCII, and at most 64.
			Subject: aws.String("topk alert " + m.Alert),
			Message: aws.String(m.Text + "\n\n" + string(m.JSON)),
		})
		switch code := errorCode(err); {
		case code == "AuthorizationError", code == "KMSAccessDenied":
			return fmt.Errorf("the alerts function may not publish to the topic %s; check that the stack was built from settings "+
				"with an alert that has no webhook, and that the topic's policy and KMS key allow the function's role", parsed.Resource)
		case err != nil:
			return fmt.Errorf("publish to the topic %s: %w", parsed.Resource, err)
		}
		return nil
	}, nil
}

// errorCode is empty unless an AWS service responded with an error.
func errorCode(err error) string {
	var response interface{ ErrorCode() string }
	if errors.As(err, &response) {
		return response.ErrorCode()
	}
	return ""
}
