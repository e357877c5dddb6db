resource "aws_subnet" "nodes" {
  vpc_id     = aws_vpc.shoot.id
  cidr_block = "10.250.0.0/19"
}

resource "aws_iam_role" "nodes" {
  name = "shoot-nodes"
  assume_role_policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Action = "sts:AssumeRole", Principal = { Service = "ec2.amazonaws.com" } }]
  })
}
