Option Explicit

Private WithEvents host As Application

Private Sub Workbook_Open()
    #If Not Mac Then
        Set host = Application
        DescribeFunctionsOnce
    #End If
End Sub

Private Sub host_WorkbookActivate(ByVal Wb As Workbook)
    DescribeFunctionsOnce
End Sub
