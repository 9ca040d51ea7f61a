package settings

import "regexp"

// Adopt names data that exists already, in the stack's account and Region. The stack uses it in place of its own,
// and never configures or deletes it.
type Adopt struct {
	// Table is a DynamoDB table that a stack left behind, or a restored copy of one.
	Table string `yaml:"table,omitempty"`
	// Bucket is the archive that belongs to Table.
	Bucket string `yaml:"bucket,omitempty"`
}

var (
	tableName  = regexp.MustCompile(`^[\w.-]{3,255}$`)
	bucketName = regexp.MustCompile(`^[a-z0-9][a-z0-9.-]{1,61}[a-z0-9]$`)
)

func (a Adopt) validate(p *problems, onDestroy string) {
	if a == (Adopt{}) {
		return
	}
	p.need(a.Table != "",
		"aws.adopt has a bucket but no table; name the table too, since it holds the key that the archive's actors are hashed with")
	p.need(a.Table == "" || tableName.MatchString(a.Table),
		"aws.adopt.table is %q; it must be a table's name, as in the TopkTable output, and not its ARN", a.Table)
	p.need(a.Bucket == "" || bucketName.MatchString(a.Bucket),
		"aws.adopt.bucket is %q; it must be a bucket's name, as in the TopkArchiveBucket output, and not its ARN or URL", a.Bucket)
	// CloudFormation removes a resource by the policy that was last deployed for it.
	p.need(onDestroy != "delete",
		"aws.adopt needs aws.on_destroy: retain; on a running stack deploy that change alone first, or adopting deletes the data that it replaces")
}
