// Package cloud wires the services to AWS, and turns Lambda's events into calls on them.
package cloud

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"

	"github.com/topk/topk/shared/internal/backend/store"
)

// stallTimeout ends an attempt on a connection that died while the function was frozen, in time for another.
const stallTimeout = 4 * time.Second

// loadAWSConfig loads the SDK's usual configuration, for calls that answer within seconds. The SDK alone would wait for ever.
func loadAWSConfig(ctx context.Context) (aws.Config, error) {
	client := awshttp.NewBuildableClient().
		WithDialerOptions(func(d *net.Dialer) { d.Timeout = stallTimeout }).
		WithTransportOptions(func(t *http.Transport) {
			t.TLSHandshakeTimeout, t.ResponseHeaderTimeout = stallTimeout, stallTimeout
			// With fewer, each batch of claims would open connections anew.
			t.MaxIdleConns = store.PutWorkers + 64
			t.MaxIdleConnsPerHost = t.MaxIdleConns
		})
	loaded, err := config.LoadDefaultConfig(ctx, config.WithHTTPClient(client))
	if err != nil {
		return aws.Config{}, fmt.Errorf("load the AWS configuration: %w", err)
	}
	return loaded, nil
}
