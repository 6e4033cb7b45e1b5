Attribute VB_Name = "Looks"
' Tells Python, in one text, what cells show beyond their values. Each line is a block: "percent",
' "struck" or "visible", then its row, column, height and width. The line "hidden" is for the sheet.
Option Explicit
Option Private Module

Public Function SheetLooks(ByVal area As Range) As String
    ' Result sheets have thousands of formats, and nothing asks for them.
    Dim mark As Variant
    mark = area.Worksheet.Range(MARK_CELL).Value
    If VarType(mark) = vbString Then
        If mark = RESULT_MARK Then Exit Function
    End If
    If area.Worksheet.Visible <> xlSheetVisible Then
        SheetLooks = "hidden" & vbLf
    End If
    SheetLooks = SheetLooks & BlocksIn(area, "percent") & BlocksIn(area, "struck") & VisibleBlocks(area)
End Function

' Of a cell function's argument. A table's are those of its whole sheet.
Public Function ArgumentLooks(ByVal isTable As Boolean, Optional ByVal argument As Variant) As String
    Dim area As Range
    If TypeName(argument) <> "Range" Then Exit Function
    If argument.Areas.Count > 1 Then Exit Function
    Set area = argument.Worksheet.UsedRange
    If isTable Then
        ' A row typed below the range has to be noticed, and would not recalculate the cell.
        If argument.Rows.Count < argument.Worksheet.Rows.Count Then Application.Volatile
        ArgumentLooks = BlocksIn(area, "percent") & BlocksIn(area, "struck")
    Else
        Set area = Application.Intersect(argument, area)
        If Not area Is Nothing Then ArgumentLooks = BlocksIn(area, "percent")
    End If
End Function

' A range of mixed formats has Null for its format, so halving it finds the few that differ.
Private Function BlocksIn(ByVal area As Range, ByVal kind As String) As String
    Dim shown As Variant
    If kind = "struck" Then
        shown = area.Font.Strikethrough
    Else
        shown = area.NumberFormat
        If Not IsNull(shown) Then shown = IsPercentFormat(shown)
    End If
    If Not IsNull(shown) Then
        If shown Then BlocksIn = BlockLine(area, kind)
    ElseIf area.Rows.Count > 1 Or area.Columns.Count > 1 Then
        BlocksIn = BlocksIn(FirstHalf(area), kind) & BlocksIn(SecondHalf(area), kind)
    End If
End Function

' Columns are parted first, since they tend to be alike all the way down.
Public Function FirstHalf(ByVal area As Range) As Range
    If area.Columns.Count > 1 Then
        Set FirstHalf = area.Resize(area.Rows.Count, area.Columns.Count \ 2)
    Else
        Set FirstHalf = area.Resize(area.Rows.Count \ 2, 1)
    End If
End Function

Public Function SecondHalf(ByVal area As Range) As Range
    Dim down As Long, across As Long
    down = area.Rows.Count
    across = area.Columns.Count
    If across > 1 Then
        Set SecondHalf = area.Cells(1, across \ 2 + 1).Resize(down, across - across \ 2)
    Else
        Set SecondHalf = area.Cells(down \ 2 + 1, 1).Resize(down - down \ 2, 1)
    End If
End Function

' A quoted or escaped sign is only a label.
Private Function IsPercentFormat(ByVal code As String) As Boolean
    Dim parts As Variant, position As Long
    parts = Split(Replace(Replace(Replace(code, "\%", ""), "_%", ""), "\""", ""), """")
    For position = 0 To UBound(parts) Step 2
        If InStr(parts(position), "%") > 0 Then IsPercentFormat = True
    Next position
End Function

' Nothing where Excel cannot tell, as on a protected sheet.
Private Function VisibleBlocks(ByVal area As Range) As String
    Dim block As Range
    On Error GoTo unknown
    ' Of a single cell, SpecialCells would search the whole sheet.
    For Each block In area.Resize(area.Rows.Count, area.Columns.Count + 1).SpecialCells(xlCellTypeVisible).Areas
        VisibleBlocks = VisibleBlocks & BlockLine(block, "visible")
    Next block
unknown:
End Function

Private Function BlockLine(ByVal area As Range, ByVal kind As String) As String
    BlockLine = kind & " " & area.Row & " " & area.Column & " " & area.Rows.Count & " " & area.Columns.Count & vbLf
End Function
