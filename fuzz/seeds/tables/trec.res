file=d/1 judge=spam class=spam score=0.9
d/2 judge=HAM class= score=
