terraform {
  required_version = "~> 0.12.31"

  backend "s3" {}
}

variable "endpoint" {}

variable "zones" {
  type    = "list"
  default = ["us-east-1a", "us-east-1b"]
}

provider "aws" {
  version = "~> 2.70"
  region  = "us-east-1"

  skip_credentials_validation = true
  skip_get_ec2_platforms      = true
  skip_metadata_api_check     = true
  skip_requesting_account_id  = true

  endpoints {
    ec2 = var.endpoint
    iam = var.endpoint
    sts = var.endpoint
  }
}

module "network" {
  source = "./network"
  zones  = var.zones
}

resource "aws_internet_gateway" "main" {
  vpc_id = module.network.vpc_id
}

resource "aws_route_table" "main" {
  vpc_id = module.network.vpc_id
}

resource "aws_route" "default" {
  route_table_id         = aws_route_table.main.id
  destination_cidr_block = "0.0.0.0/0"
  gateway_id             = aws_internet_gateway.main.id
}

resource "aws_route_table_association" "nodes" {
  count          = length(var.zones)
  subnet_id      = element(module.network.subnet_ids, count.index)
  route_table_id = aws_route.default.route_table_id
}

resource "aws_security_group" "nodes" {
  name       = "nodes"
  vpc_id     = module.network.vpc_id
  depends_on = [aws_route.default]
}

resource "aws_security_group_rule" "https" {
  type              = "ingress"
  protocol          = "tcp"
  from_port         = 443
  to_port           = 443
  cidr_blocks       = list("10.1.0.0/16")
  security_group_id = aws_security_group.nodes.id
}

resource "aws_iam_role" "nodes" {
  name_prefix = "nodes-"

  assume_role_policy = <<EOF
{
  "Version": "2012-10-17",
  "Statement": [{"Effect": "Allow", "Action": "sts:AssumeRole", "Principal": {"Service": "ec2.amazonaws.com"}}]
}
EOF
}

output "route" {
  value = aws_route.default.id
}
