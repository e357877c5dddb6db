terraform {
  required_providers {
    aws = {
      source  = "hashicorp/aws"
      version = "~> 6.0"
    }
  }
}

variable "name" {
  type    = string
  default = "shop"
}

variable "release" {
  type    = string
  default = "1"
}

variable "services" {
  type    = map(number)
  default = { cart = 8081, catalog = 8082, payment = 8083 }
}

module "network" {
  source = "./network"
  name   = var.name
  zones  = ["us-east-1a", "us-east-1b"]
}

resource "aws_security_group" "service" {
  for_each = var.services
  name     = "${var.name}-${each.key}"
  vpc_id   = module.network.vpc_id

  ingress {
    protocol    = "tcp"
    from_port   = each.value
    to_port     = each.value
    cidr_blocks = ["10.0.0.0/16"]
  }
}

resource "aws_iam_role" "service" {
  for_each = var.services
  name     = "${var.name}-${each.key}"
  assume_role_policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Action = "sts:AssumeRole", Principal = { Service = "ec2.amazonaws.com" } }]
  })
}

resource "aws_sns_topic" "events" {
  for_each = var.services
  name     = "${var.name}-${each.key}"
}

resource "aws_cloudwatch_log_group" "service" {
  for_each          = var.services
  name              = "/${var.name}/${each.key}"
  retention_in_days = 7
}

resource "aws_iam_role_policy" "publish" {
  for_each = var.services
  role     = aws_iam_role.service[each.key].name
  policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Action = "sns:Publish", Resource = aws_sns_topic.events[each.key].arn }]
  })
}

resource "aws_ecr_repository" "images" {
  name = var.name
}

resource "aws_dynamodb_table" "orders" {
  name         = "${var.name}-orders"
  billing_mode = "PAY_PER_REQUEST"
  hash_key     = "id"

  attribute {
    name = "id"
    type = "S"
  }
}

resource "aws_ssm_parameter" "release" {
  name  = "/${var.name}/release"
  type  = "String"
  value = var.release
}

resource "aws_ssm_parameter" "port" {
  for_each = var.services
  name     = "/${var.name}/${each.key}/port"
  type     = "String"
  value    = each.value
}

output "vpc_id" {
  value = module.network.vpc_id
}

output "topics" {
  value = { for name, topic in aws_sns_topic.events : name => topic.arn }
}
